"""Where the package keeps things, and how it writes a file so that a failure destroys nothing."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from .errors import TpucasesError

PACKAGE = Path(__file__).resolve().parents[1]


def _shipped(in_wheel: str, in_checkout: str) -> Path:
    inside = PACKAGE / in_wheel
    return inside if inside.is_dir() else PACKAGE.parents[1] / in_checkout


CATALOGUE = _shipped("cases", "cases")
BASELINES = _shipped("baseline_files", "reports/baselines")
MANIFEST = "tpucases-environment.json"  # in each environment that tpucases has built

_existed: dict[Path, bool] = {}  # by each file that this process has written


def cache_folder() -> Path:
    import platformdirs

    given = os.environ.get("TPUCASES_CACHE") or platformdirs.user_cache_dir("tpucases")
    return Path(os.path.expanduser(given)).absolute()


def shown_name(path: str | Path) -> str:
    """A name may hold bytes that are no UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def blocks_of(path: Path) -> Iterator[bytes]:
    """For hashing a file that may not fit in memory."""
    with path.open("rb") as file:
        while block := file.read(2**20):
            yield block


def require_writable(folder: Path, advice: str = "Choose another folder") -> None:
    """Refuse an unusable output folder before any long work is spent on it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            pass
    except OSError as error:
        raise TpucasesError(f"Cannot write to {folder}: {error.strerror}. {advice}.") from error


def write_atomically(contents: Mapping[Path, str | bytes]) -> None:
    """Replace each file whole, and none until all of them are on disk. Each keeps its permissions."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            content = contents[path]
            with draft.open("wb") as file:
                with contextlib.suppress(OSError):  # it is new, or another user's
                    old = path.stat()
                    draft.chmod(old.st_mode)
                    os.chown(draft, old.st_uid, old.st_gid)
                file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            _existed.setdefault(path.absolute(), path.exists())
            draft.replace(path)
    except OSError as error:
        raise TpucasesError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another path."
        ) from error
    finally:
        for draft in drafts.values():
            if os.path.exists(draft):
                draft.unlink()


def replaced_files() -> list[Path]:
    """The files of earlier runs that this process has rewritten, less the cache's own."""
    return [path for path, existed in _existed.items() if existed and not path.is_relative_to(cache_folder())]
