"""Made-up records. A file that is not here is read as marks, which hold no data.

A mark becomes an example or an image where the script parses or decodes it, and so says what it is.
"""

import functools
import os
import pathlib
import re
import tempfile
from typing import Any, Callable, Dict, List, Optional

import numpy as np
import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import (
    gen_dataset_ops,
    gen_io_ops,
    parsing_ops,
    structured_function,
    tf_stack,
)
from ...messages import Place
from ...patching import replace, replace_everywhere
from ...session import Session
from ...stand_ins.files import count_in, files_of
from .files import each_path

_MARK = b"z made-up-record-number-"

SIDE = 224  # of an image whose size the script does not state
_LENGTH = 3  # of a feature whose length the spec leaves open
# Scripts reshape an image by these, and 0 would not do.
_BY_NAME = {r"height|width|rows|cols": SIDE, r"depth|channels?": 3}


class Pipelines:
    """Tells whether code runs in a function of a `tf.data` pipeline, and hands over each once it is traced."""

    def __init__(self) -> None:
        self._depth = 0
        self.on_traced: List[Callable[[Any], None]] = []  # each is given the function's graph
        replace(structured_function.StructuredFunctionWrapper, "__init__", self._trace)

    @property
    def reads_input(self) -> bool:
        """In any other graph, our ops would be taken for the script's, and might be refused by the TPU."""
        return self._depth > 0 or bool(tf.executing_eagerly())

    def _trace(self, real: Any, wrapper: Any, *arguments: Any, **options: Any) -> None:
        self._depth += 1
        try:
            real(wrapper, *arguments, **options)
        finally:
            self._depth -= 1
        for hook in self.on_traced if hasattr(wrapper.function, "graph") else ():
            hook(wrapper.function.graph)


def traced_place(session: Session) -> Optional[Place]:
    """The user's line. Python's own stack shows the copy of their function that AutoGraph made."""
    return session.place([(frame.filename, frame.lineno) for frame in tf_stack.extract_stack()]) or session.place()


@functools.lru_cache(maxsize=None)
def pipelines() -> Pipelines:
    return Pipelines()


def _mark(number: int) -> bytes:
    """It is text, and an empty `tf.train.Example` too: "z " opens an unknown field of 32 bytes."""
    return b"%s%010d" % (_MARK, number)


def where_marked(texts: Any, made_up: Any) -> Any:
    """Real records pass as they are, so one pipeline can read both kinds."""
    return tf.where(tf.equal(tf.strings.substr(texts, 0, len(_MARK)), _MARK), made_up, texts)


def read_marks(session: Session) -> None:
    """What `TFRecordDataset` and `read_file` read in place of a file that is not here: marks."""
    files, folder = files_of(session), pathlib.Path(tempfile.mkdtemp())
    (folder / "mark").write_bytes(_mark(0))

    def is_missing(path: str, place: Optional[Place]) -> bool:
        return session.request.stand_in and not os.path.exists(files.local(path, place))

    def records_for(place: Optional[Place], write: Callable[[int], str], path: str) -> str:
        if not is_missing(path, place):
            return files.local(path, place)
        unchecked = "What the real files hold, and whether their last batch is short, is not checked."
        session.stand_in("records", unchecked, "values", "count", place=place)
        files.used()
        return write(count_in(path))

    def file_for(place: Optional[Place], path: str) -> str:
        if not is_missing(path, place):
            return files.local(path, place)
        session.stand_in("a file's contents", "What the real files hold is not checked.", "values", place=place)
        files.used()
        return str(folder / "mark")

    def open_records(real: Any, filenames: Any, compression_type: Any, *arguments: Any, **options: Any) -> Any:
        compression = np.asarray(tf.get_static_value(tf.convert_to_tensor(compression_type)) or b"").item().decode()
        write = functools.partial(_records, folder, compression)
        served = each_path(functools.partial(records_for, traced_place(session), write), filenames)
        return real(served, compression_type, *arguments, **options)

    def open_fixed(real: Any, filenames: Any, header: Any, each: Any, footer: Any, *rest: Any, **options: Any) -> Any:
        sizes = [int(tf.get_static_value(one) or 0) for one in (header, each, footer)]
        write = functools.partial(_zeros, folder, sizes[0] + sizes[2], sizes[1])
        served = each_path(functools.partial(records_for, traced_place(session), write), filenames)
        return real(served, header, each, footer, *rest, **options)

    def read_file(real: Any, filename: Any, name: Any = None) -> Any:
        return real(each_path(functools.partial(file_for, traced_place(session)), filename), name)

    def cache(real: Any, dataset: Any, *arguments: Any, **options: Any) -> Any:
        """Made-up images cost nothing to read again, and gigabytes to keep."""
        return dataset if "count" in session.made_up else real(dataset, *arguments, **options)

    openers = [gen_dataset_ops.tf_record_dataset, gen_dataset_ops.tf_record_dataset_v2]
    replace_everywhere(("tensorflow",), [*((one, open_records) for one in openers), (gen_io_ops.read_file, read_file)])
    replace(gen_dataset_ops, "fixed_length_record_dataset_v2", open_fixed)
    replace(tf.data.Dataset, "cache", cache)


@functools.lru_cache(maxsize=None)
def _records(folder: pathlib.Path, compression: str, count: int) -> str:
    path = os.path.join(tempfile.mkdtemp(dir=folder), "records")  # of its own: readers ask from several threads
    with tf.io.TFRecordWriter(path, compression) as writer:
        for number in range(count):
            writer.write(_mark(number))
    return path


@functools.lru_cache(maxsize=None)
def _zeros(folder: pathlib.Path, around: int, each: int, count: int) -> str:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.truncate(around + each * count)
    return file.name


def make_up_examples(session: Session) -> None:
    """`parse_single_example` and `parse_example`: each mark becomes an example of the script's own feature spec."""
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
            feature.bytes_list.value.extend([_mark(number)] * count)
        elif spec.dtype == tf.int64:
            feature.int64_list.value.extend([size] * count if size else numbers.tolist())
        elif re.search(r"[xy]_?(min|max)", name):  # a box's corner
            feature.float_list.value.extend([0.75 if "max" in name else 0.25] * count)
        else:
            feature.float_list.value.extend(numbers.tolist())
    return bytes(example.SerializeToString())
