"""The folders of the cache: which are ours, who is using one, and removing one.

A mark is the first thing put in a folder and the last thing taken from it. It is also the folder's lock: runs that use
the environment share it, and building or removing needs it alone.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..base.errors import TpucasesError
from ..base.files import MANIFEST, cache_folder
from ..base.holds import let_go
from .built import read_manifest

_UNMARKED = re.compile(r"((tf|jax)-\d|tpu-|older-).*-[0-9a-f]{8}")


def store_folder() -> Path:
    return cache_folder() / "environments"


def folder_for(name: str, identity: Sequence[str]) -> Path:
    digest = hashlib.sha256(os.fsencode("\n".join(identity))).hexdigest()[:8]
    return store_folder() / f"{_slug(name)}-{digest}"


def is_ours(folder: Path) -> bool:
    """A copy under another name is the user's. Release 1 left no mark, but a manifest inside or a lock beside."""
    if os.path.isfile(_mark(folder)):
        return True
    if manifest := read_manifest(folder):
        return bool(re.fullmatch(rf"{re.escape(_slug(manifest.name))}-[0-9a-f]{{8}}", folder.name))
    return bool(_UNMARKED.fullmatch(folder.name)) and os.path.isdir(folder) and os.path.isfile(_old_lock(folder))


def make(folder: Path) -> None:
    """Have a folder of ours there, to be locked."""
    if folder.is_symlink() and not folder.exists():
        folder.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):  # another run has just removed it
        if os.listdir(folder) and not is_ours(folder):
            raise TpucasesError(f"tpucases did not make {folder}, and needs that name. Move it, or set TPUCASES_CACHE.")
        _mark(folder).touch()


@contextlib.contextmanager
def shared(folder: Path) -> Iterator[int | None]:
    """The lock's descriptor, or None where there can be no lock, as in a read-only cache.

    Raises BlockingIOError while another run builds or removes it.
    """
    with contextlib.ExitStack() as stack:
        try:
            descriptor = stack.enter_context(_locked(folder, os.O_RDONLY, fcntl.LOCK_SH))
        except BlockingIOError:
            raise
        except OSError:
            descriptor = None
        yield descriptor


def exclusive(folder: Path) -> contextlib.AbstractContextManager[int]:
    """Raises BlockingIOError while another run has it in any way."""
    let_go(folder)
    return _locked(folder, os.O_RDWR, fcntl.LOCK_EX)


@contextlib.contextmanager
def _locked(folder: Path, access: int, kind: int) -> Iterator[int]:
    try:
        descriptor = os.open(_mark(folder), access | os.O_CREAT, 0o666)
    except FileNotFoundError:
        raise BlockingIOError("another run has just removed it") from None
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        if not os.fstat(descriptor).st_nlink:
            raise BlockingIOError("another run has just removed it")
        yield descriptor
    finally:
        os.close(descriptor)


def empty(folder: Path) -> None:
    """The manifest goes first, so that an interrupted removal leaves nothing that looks whole."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for path in set(folder.iterdir()) - {_mark(folder)}:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def discard(folder: Path) -> None:
    """Of a link, only the link goes: what it points to may be another cache's."""
    if folder.is_symlink():
        folder.unlink()
    else:
        empty(folder)
        _mark(folder).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # another run may have begun to build there
            folder.rmdir()
    _old_lock(folder).unlink(missing_ok=True)


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+]+", "-", name)[:80]


def _mark(folder: Path) -> Path:
    return folder / f".tpucases-{folder.name}"


def _old_lock(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")
