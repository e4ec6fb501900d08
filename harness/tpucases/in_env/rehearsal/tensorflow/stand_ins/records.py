"""`parse_single_example` and `parse_example`: each mark becomes an example of the script's own feature spec."""

import re
from typing import Any, Dict, Optional

import numpy as np
import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import parsing_ops
from ...patching import replace_everywhere
from ...session import Session
from ...stand_ins.files import files_of
from .pipelines import pipelines, traced_place
from .readers import mark, where_marked
from .sizes import SIDE

_LENGTH = 3  # of a feature whose length the spec leaves open
# Scripts reshape an image by these, and 0 would not do.
_BY_NAME = {r"height|width|rows|cols": SIDE, r"depth|channels?": 3}


def install(session: Session) -> None:
    in_pipelines = pipelines()

    def parse(real: Any, serialized: Any, features: Any, *arguments: Any, **options: Any) -> Any:
        if in_pipelines.reads_input and features:
            guessed = [name for name, spec in features.items() if _is_guessed(name, spec)]
            unchecked = "They fit the script's feature spec, so whether the real ones do is not checked."
            unchecked += f" A size was guessed for {', '.join(guessed)}." if guessed else ""
            kinds = ["values", *(["shape"] if guessed else [])]
            files_of(session).stand_in_if_used("examples", unchecked, *kinds, place=traced_place(session))
            examples = [_example(features, number) for number in range(2)]
            serialized = where_marked(serialized, tf.gather(examples, tf.strings.to_hash_bucket_fast(serialized, 2)))
        return real(serialized, features, *arguments, **options)

    replace_everywhere(("tensorflow",), [(parsing_ops.parse_example_v2, parse)])  # the others call this one


def _is_guessed(name: str, spec: Any) -> bool:
    return not isinstance(spec, tf.io.FixedLenFeature) or (spec.dtype == tf.int64 and _size_named(name) is not None)


def _size_named(name: str) -> Optional[int]:
    words = re.split(r"[^a-z]+", name.lower())
    return next((size for pattern, size in _BY_NAME.items() if re.fullmatch(pattern, words[-1])), None)


def _example(features: Dict[str, Any], number: int) -> bytes:
    """Numbers are 0 and 1, which any set of classes and any vocabulary has."""
    example = tf.train.Example()
    for name, spec in features.items():
        if isinstance(spec, tf.io.SparseFeature):
            continue
        count = int(np.prod(tf.TensorShape(getattr(spec, "shape", [])).as_list()))
        count *= 1 if isinstance(spec, tf.io.FixedLenFeature) else _LENGTH
        feature = example.features.feature[getattr(spec, "value_key", None) or name]
        numbers, size = (np.arange(count) + number) % 2, _size_named(name)
        if spec.dtype == tf.string:
            feature.bytes_list.value.extend([mark(number)] * count)
        elif spec.dtype == tf.int64:
            feature.int64_list.value.extend([size] * count if size else numbers.tolist())
        elif re.search(r"[xy]_?(min|max)", name):  # a box's corner
            feature.float_list.value.extend([0.75 if "max" in name else 0.25] * count)
        else:
            feature.float_list.value.extend(numbers.tolist())
    return bytes(example.SerializeToString())
