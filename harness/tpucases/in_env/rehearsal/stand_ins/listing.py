"""Python's own ways to list an input folder that is not here. Without `--stand-in`, they only note the lack."""

import glob
import os
import pathlib
from typing import Any

from ..patching import asked_by_user, replace
from ..session import Session
from .files import files_of


def install(session: Session) -> None:
    files = files_of(session)

    def glob_names(real: Any, pathname: Any, *arguments: Any, **options: Any) -> Any:
        found = real(pathname, *arguments, **options)
        plain = isinstance(pathname, str) and not {"root_dir", "dir_fd"} & set(options)
        return files.for_no_match(pathname) if not found and plain and asked_by_user() else found

    def glob_paths(real: Any, folder: Any, pattern: Any, *arguments: Any, **options: Any) -> Any:
        if folder.exists() or not asked_by_user():
            return real(folder, pattern, *arguments, **options)
        return map(pathlib.Path, files.for_no_match(f"{folder}/{pattern}"))

    def listdir(real: Any, path: Any = None) -> Any:
        try:
            return real(path)
        except FileNotFoundError:
            names = files.for_no_match(os.path.join(os.fsdecode(path), "*")) if asked_by_user() else []
            if not names:
                raise
            return [os.path.basename(name) for name in names]

    replace(glob, "glob", glob_names)
    for name in ("glob", "rglob"):
        replace(pathlib.Path, name, glob_paths)
    if session.request.stand_in:
        replace(os, "listdir", listdir)
