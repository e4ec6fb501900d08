"""A bucket as a folder of this machine: the one that `--map` names, or an empty one."""

import contextlib
import functools
import os
from typing import Any

import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import (
    file_io,
    gen_dataset_ops,
    gen_io_ops,
    gen_summary_ops,
    load,
    py_checkpoint_reader,
    save,
)
from ...patching import bound, replace, replace_everywhere
from ...session import Session
from ...stand_ins.files import Files, files_of, is_bucket
from .paths import each_path

# What opens a file from C++, with the arguments that name it.
_READERS = [
    (gen_dataset_ops.text_line_dataset, "filenames"),
    (gen_io_ops.restore_v2, "prefix"),
    (py_checkpoint_reader.NewCheckpointReader, "filepattern"),
    (load.load_partial, "export_dir"),
]
_WRITERS = [
    (gen_io_ops.write_file, "filename"),
    (gen_io_ops.save_v2, "prefix"),
    (gen_io_ops.merge_v2_checkpoints, "checkpoint_prefixes destination_prefix"),
    (gen_summary_ops.create_summary_file_writer, "logdir"),
    (save.save_and_return_nodes, "export_dir"),
]


def install(session: Session) -> None:
    files = files_of(session)

    def served(names: str, writes: bool, real: Any, *arguments: Any, **options: Any) -> Any:
        given, local = bound(real, arguments, options), functools.partial(_local, files, session.place(), writes)
        for name in names.split():
            given.arguments[name] = each_path(local, given.arguments[name])
        return real(*given.args, **given.kwargs)

    tables = [(_READERS, False), (_WRITERS, True)]
    replacements = [(real, functools.partial(served, names, how)) for table, how in tables for real, names in table]
    replace_everywhere(("tensorflow",), replacements)
    replace(tf.io.TFRecordWriter, "__init__", functools.partial(served, "path", True))
    file_io._pywrap_file_io = _FileSystem(file_io._pywrap_file_io, files)


def _local(files: Files, place: Any, writes: bool, path: str) -> str:
    local = files.local(path, place)
    if writes and local != path:  # a bucket has no folders to make first
        os.makedirs(os.path.dirname(local), exist_ok=True)
    return local


class _FileSystem:
    """The functions under `tf.io.gfile`."""

    def __init__(self, real: Any, files: Files) -> None:
        self._real, self._files = real, files

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self._call, name) if name[0].isupper() else getattr(self._real, name)

    def _call(self, name: str, *arguments: Any) -> Any:
        count = 2 if name in ("CopyFile", "RenameFile") else 1
        paths = [os.fsdecode(one) for one in arguments[:count]]
        if name == "FileExists" and paths[0] in self._files.made_up:
            return None
        writes = name in ("WritableFile", "WriteStringToFile", "CreateDir", "CopyFile", "RenameFile")
        local = [_local(self._files, None, writes, path) for path in paths]
        if local == paths or not any(map(is_bucket, paths)):
            return getattr(self._real, name)(*arguments)
        call = functools.partial(getattr(self._real, name), *local, *arguments[count:])
        if name not in ("GetMatchingFiles", "GetChildren", "DeleteFile", "DeleteRecursively"):
            return call()
        found = []
        with contextlib.suppress(tf.errors.NotFoundError):  # the real bucket may well have it
            found = call()
        return [self._files.as_asked(os.fsdecode(one), paths[0]) for one in found] if "Matching" in name else found
