"""Random examples of a tfds dataset's features, from the generator that tfds has for its own tests."""

import collections.abc
from typing import Any, List

_DIFFERENT_EXAMPLES = 16
_SIDE, _SAMPLES, _LENGTH = 224, 16_000, 3  # for the sizes that an image, a sound and anything else leave open


def serialized_examples(features: Any) -> List[bytes]:
    import numpy as np
    from tensorflow_datasets.core import features as kinds
    from tensorflow_datasets.testing.mocking import RandomFakeGenerator

    class Generator(RandomFakeGenerator):  # type: ignore[misc]
        """Its own boxes are inside out, and the parts of one of its sequences differ in length."""

        def _generate_random_obj(self, feature: Any, tensor_info: Any, *rest: Any) -> Any:
            if isinstance(feature, kinds.Dataset):
                return super()._generate_random_obj(feature, tensor_info, *rest)
            last = {kinds.Image: [_SIDE, _SIDE, 3], kinds.Audio: [_SAMPLES]}.get(type(feature), [])
            usual = ([_LENGTH] * len(tensor_info.shape) + last)[len(last) :]
            shape = [size or other for size, other in zip(tensor_info.shape, usual)]
            if isinstance(feature, kinds.BBoxFeature):
                return np.broadcast_to(np.array([0.25, 0.25, 0.75, 0.75], "float32"), shape)
            if isinstance(feature, kinds.ClassLabel) and not feature.num_classes:  # its names come with the files
                return np.zeros(shape, "int64")[()]
            return super()._generate_random_obj(feature, kinds.TensorInfo(tuple(shape), tensor_info.np_dtype), *rest)

    return [features.serialize_example(one) for one in Generator(features, _DIFFERENT_EXAMPLES)]


class Source(collections.abc.Sequence):  # type: ignore[type-arg]
    """A few examples, over and over."""

    def __init__(self, examples: List[Any], length: int) -> None:
        self._examples, self._length = examples, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._examples[range(self._length)[index] % len(self._examples)]
