"""Which of the user's own files an import statement names."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..full_names import CALL
from ..releases.libraries import LIBRARIES
from ..releases.table import ROOTS

PACKAGES = {root for roots in ROOTS.values() for root in roots} | set(LIBRARIES)


class Modules:
    """The folders that were `given` serve the files inside them, and the `roots` serve all."""

    def __init__(self, given: Sequence[Path], roots: Sequence[Path] = ()) -> None:
        self._roots = roots
        self._given = [path for path in given if path.is_dir()]
        self._folders = functools.cache(self._import_path)
        self._entries = functools.cache(_entries)
        self.find = functools.cache(self._find)

    def _import_path(self, folder: Path) -> list[Path]:
        """Its own folder, those above it up to the top of its package, and the folder that was given."""
        folders = [folder]
        while (folders[-1] / "__init__.py").is_file() and folders[-1].absolute() != (
            above := _above(folders[-1])
        ).absolute():
            folders.append(above)
        return [*folders, *(given for given in self._given if folder.is_relative_to(given)), *self._roots]

    def _find(self, file: Path, parts: tuple[str, ...]) -> Path | None:
        """A file, or a folder with no __init__.py."""
        *package, name = parts
        if name.startswith("."):
            return _package(functools.reduce(lambda folder, _: _above(folder), name[1:], file.parent))
        if package:
            above = self.find(file, tuple(package))
            folders = [above.parent if above.name == "__init__.py" else above] if above else []
        else:
            folders = self._folders(file.parent)
        hides = not package and name in PACKAGES  # which a module inside a package, or a bare folder, cannot do
        for folder in folders:
            if self._entries(folder).isdisjoint((name, f"{name}.py")):
                continue
            for path in (folder / name / "__init__.py", folder / f"{name}.py", *([] if hides else [folder / name])):
                is_module = os.path.isfile(path) if path.suffix else os.path.isdir(path)
                if is_module and not (hides and (path == file or os.path.isfile(folder / "__init__.py"))):
                    return path
        return None

    def along(self, file: Path, parts: tuple[str, ...]) -> Iterator[tuple[Path, int]]:
        """Each of the user's files that this name passes through, and how many parts lead to it."""
        for count in range(1, len(parts) + 1):
            if parts[count - 1] == CALL or not (path := self.find(file, parts[:count])):
                return
            if path.suffix == ".py":
                yield path, count


def _entries(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _above(folder: Path) -> Path:
    return Path(os.path.normpath(folder / ".."))


def _package(folder: Path) -> Path:
    return folder / "__init__.py" if os.path.isfile(folder / "__init__.py") else folder
