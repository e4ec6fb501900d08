"""What `TFRecordDataset` and `read_file` read in place of a file that is not here: marks.

A mark holds no data. It becomes an example or an image where the script parses or decodes it, and so says what it is.
"""

import functools
import os
import pathlib
import tempfile
from typing import Any, Callable, Optional

import numpy as np
import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import gen_dataset_ops, gen_io_ops
from ...messages import Place
from ...patching import replace, replace_everywhere
from ...session import Session
from ...stand_ins.files import files_of
from ...stand_ins.names import count_in
from .paths import each_path
from .pipelines import traced_place

_MARK = b"z made-up-record-number-"


def mark(number: int) -> bytes:
    """It is text, and an empty `tf.train.Example` too: "z " opens an unknown field of 32 bytes."""
    return b"%s%010d" % (_MARK, number)


def where_marked(texts: Any, made_up: Any) -> Any:
    """Real records pass as they are, so one pipeline can read both kinds."""
    return tf.where(tf.equal(tf.strings.substr(texts, 0, len(_MARK)), _MARK), made_up, texts)


def install(session: Session) -> None:
    files, folder = files_of(session), pathlib.Path(tempfile.mkdtemp())
    (folder / "mark").write_bytes(mark(0))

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
            writer.write(mark(number))
    return path


@functools.lru_cache(maxsize=None)
def _zeros(folder: pathlib.Path, around: int, each: int, count: int) -> str:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.truncate(around + each * count)
    return file.name
