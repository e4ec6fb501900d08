"""Hashes of an environment and of tpucases itself. A cached answer holds while both are unchanged."""

import contextlib
import hashlib
import os
from pathlib import Path

from ..base.files import CATALOGUE, PACKAGE
from .packages import import_path


def of_environment(python: Path) -> str:
    """Changes when anything is installed, removed or replaced, in any folder from which this Python imports."""
    digest = hashlib.sha256(os.fsencode(python))
    for folder in map(os.fsencode, import_path(python)):
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if entry.name != b"__pycache__":
                    digest.update(_stamp(entry))
    return digest.hexdigest()


def _stamp(entry: os.DirEntry[bytes]) -> bytes:
    """A folder's own time also moves when Python writes bytecode in it, so its files speak for it."""
    files = [one for one in os.scandir(entry) if one.is_file()] if entry.is_dir() else [entry]
    return entry.path + repr(sorted((one.name, one.stat().st_mtime_ns, one.stat().st_size) for one in files)).encode()


def of_tpucases() -> str:
    """Changes with our code, locks and tables, and with the cases, whose fixes are part of an answer."""
    digest = hashlib.sha256()
    for path in sorted({*PACKAGE.rglob("*"), *CATALOGUE.rglob("*.py")}):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()
