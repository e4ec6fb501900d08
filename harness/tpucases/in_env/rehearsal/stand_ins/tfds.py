"""`tfds.load` and `tfds.builder`: random examples of the features that tfds knows with no download."""

import collections.abc
import contextlib
import inspect
import os
import re
import tempfile
from typing import Any, Dict, List

from ..patching import replace
from ..session import Session
from .files import files_of, is_bucket

_DIGITS, _SMALL_PICTURES = {"train": 60_000, "test": 10_000}, {"train": 50_000, "test": 10_000}
# tfds learns a dataset's splits only from its files. These are from its catalogue.
_SPLITS = {
    "mnist": _DIGITS,
    "fashion_mnist": _DIGITS,
    "kmnist": _DIGITS,
    "cifar10": _SMALL_PICTURES,
    "cifar100": _SMALL_PICTURES,
    "imagenet2012": {"train": 1_281_167, "validation": 50_000, "test": 100_000},
    "imagenette": {"train": 9_469, "validation": 3_925},
    "tf_flowers": {"train": 3_670},
    "cats_vs_dogs": {"train": 23_262},
    "oxford_flowers102": {"train": 1_020, "validation": 1_020, "test": 6_149},
    "oxford_iiit_pet": {"train": 3_680, "test": 3_669},
    "food101": {"train": 75_750, "validation": 25_250},
    "imdb_reviews": {"train": 25_000, "test": 25_000, "unsupervised": 50_000},
}
_SPLIT = re.compile(r"""["']((?:train|test|val|dev|unsupervised|extra)\w*)["']""")

_DIFFERENT_EXAMPLES = 16
_SIDE, _SAMPLES, _LENGTH = 224, 16_000, 3  # for the sizes that an image, a sound and anything else leave open


def make_up_tfds(session: Session) -> None:
    def start(real: Any, builder: Any, *arguments: Any, **options: Any) -> None:
        if is_bucket(str(options.get("data_dir"))):
            options["data_dir"] = files_of(session).local(str(options["data_dir"]))
            os.makedirs(options["data_dir"], exist_ok=True)
        real(builder, *arguments, **options)
        if not os.path.exists(os.path.join(builder.data_dir, "dataset_info.json")):
            _make_up(session, builder)

    session.after_import("tensorflow_datasets.core.utils.gcs_utils", lambda it: setattr(it, "_is_gcs_disabled", True))
    session.after_import(
        "tensorflow_datasets.core.dataset_builder", lambda module: replace(module.DatasetBuilder, "__init__", start)
    )


def _make_up(session: Session, builder: Any) -> None:
    from tensorflow_datasets.core import splits

    info, sizes = builder.info, _SPLITS.get(builder.name) or _guessed_splits(builder)
    builder._data_dir = tempfile.mkdtemp()  # so that nothing is left where the real files would go
    parts = [splits.SplitInfo(name=name, shard_lengths=[size], num_bytes=0) for name, size in sizes.items()]
    info.set_splits(splits.SplitDict(parts))

    def tell() -> None:
        import tree

        open_sizes = any(None in (one.shape or ()) for one in tree.flatten(info.features.get_tensor_info()))
        kinds = {"values": True, "count": builder.name not in _SPLITS, "shape": open_sizes}
        made_up = [kind for kind, applies in kinds.items() if applies]
        words = {"values": "the values", "count": "the splits and their sizes", "shape": "the sizes that vary"}
        unchecked = f"The features are the real ones. Made up: {', '.join(words[kind] for kind in made_up)}."
        session.stand_in(f"examples for the tfds dataset {builder.name}", unchecked, *made_up)

    def as_dataset(split: Any, decoders: Any = None, **_: Any) -> Any:
        import tensorflow as tf

        tell()
        examples = tf.data.Dataset.from_tensor_slices(_serialized_examples(info.features))
        examples = examples.repeat().take(info.splits[split].num_examples)
        return examples.map(lambda one: info.features.deserialize_example(one, decoders=decoders))

    def as_data_source(split: Any = None, *, decoders: Any = None, **_: Any) -> Any:
        import tree

        tell()
        examples = [
            info.features.deserialize_example_np(one, decoders=decoders) for one in _serialized_examples(info.features)
        ]
        asked = {name: name for name in sizes} if split is None else split
        return tree.map_structure(lambda one: _Source(examples, info.splits[one].num_examples), asked)

    own: Dict[str, Any] = {"_as_dataset": as_dataset, "as_data_source": as_data_source}
    vars(builder).update(own, download_and_prepare=lambda **_: None, _should_cache_ds=lambda *_, **__: False)


def _guessed_splits(builder: Any) -> Dict[str, int]:
    """The usual three, and whatever in the builder's own source reads like the name of another."""
    names = ["train", "validation", "test"]
    with contextlib.suppress(OSError, TypeError):  # one from a notebook has no source
        names += _SPLIT.findall(inspect.getsource(type(builder)))
    return {name: 4096 if name.startswith("train") else 1024 for name in names}


def _serialized_examples(features: Any) -> List[bytes]:
    """From the generator that tfds has for its own tests."""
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


class _Source(collections.abc.Sequence):  # type: ignore[type-arg]
    """A few examples, over and over."""

    def __init__(self, examples: List[Any], length: int) -> None:
        self._examples, self._length = examples, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._examples[range(self._length)[index] % len(self._examples)]
