"""The user's files, with the modules of their own that they import."""

import contextlib
import functools
import gc
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import TpucasesError
from .guards import Guard
from .meanings import CALL, Meaning, Meanings, joined
from .parsing import TOO_DEEP, Fault, parse
from .table import ROOTS
from .uses import Program, Use, read_program

_PACKAGES = {root for roots in ROOTS.values() for root in roots}
_SUFFIXES = (".py", ".ipynb")
_NOT_THE_USERS = {"__pycache__", "site-packages", "dist-packages", "node_modules"}
_SETS = r"""["'\]\s]{0,9}[=,: ]\s{0,9}["']?"""
_LEGACY_KERAS = re.compile(rf"TF_USE_LEGACY_KERAS{_SETS}(1|[Tt]rue)\b")
_KERAS_ON_JAX = re.compile(rf"""(KERAS_BACKEND{_SETS}|set_backend\(["'])jax\b""")
_STEPS = 8  # through how many of the user's modules a name is followed
_EVERY_SECONDS = 5


@dataclass(eq=False)
class Group:
    """Files that import one another, and so run in one process."""

    files: list["File"]
    legacy_keras: bool = False
    keras_on_jax: bool = False
    patched: set[str] = field(default_factory=set)

    def read_settings(self, text: str) -> None:
        for line in text.splitlines() if "KERAS" in text or "set_backend" in text else ():
            code = line.partition("#")[0]
            self.legacy_keras |= bool(_LEGACY_KERAS.search(code))
            self.keras_on_jax |= bool(_KERAS_ON_JAX.search(code))


@dataclass(eq=False)
class File:
    path: Path  # as the user gave it
    is_given: bool = False  # itself, and not through a folder or an import
    programs: list[Program] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)  # of a framework's names
    group: Group = field(init=False)

    def __post_init__(self) -> None:
        self.group = Group([self])
        for name in ("TF_USE_LEGACY_KERAS", "KERAS_BACKEND"):
            self.group.read_settings(f"{name}={os.environ.get(name)}")


def read_project(paths: Sequence[Path], say: Callable[[str], None]) -> list[File]:
    with no_collections():
        return _Project(paths).read(say)


@contextlib.contextmanager
def no_collections() -> Iterator[None]:
    """Each would walk a long file's whole tree, or all the uses found so far, again."""
    with contextlib.ExitStack() as after:
        if gc.isenabled():
            gc.disable()
            after.callback(gc.enable)
        yield


class _Project:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._given = [path for path in paths if path.is_dir()]
        self._files: dict[str, File] = {}
        self._waiting: list[File] = []
        self._folders = functools.cache(self._import_path)
        self._module = functools.cache(self._find_module)
        self._followed = functools.cache(self._follow)
        for path in paths:
            found = [self._file(one) for one in self._files_in(path)]
            if found and not path.is_dir():
                found[0].is_given = True
            if not found:
                raise TpucasesError(f"{path} holds no .py or .ipynb file, so there is nothing to scan.")

    def read(self, say: Callable[[str], None]) -> list[File]:
        said = time.monotonic()
        for count, file in enumerate(self._waiting):  # it grows
            if time.monotonic() - said > _EVERY_SECONDS:
                say(f"Read {count} of {len(self._waiting)} files...")
                said = time.monotonic()
            if not file.faults:
                self._read(file)
                gc.collect(0)  # its tree
        for file in self._waiting:
            for use in (use for program in file.programs for use in program.uses):
                if meanings := self._followed(file, use.meanings, _STEPS):
                    # What is imported from a module of the user's, that module has asked for.
                    same = meanings == use.meanings
                    file.uses.append(
                        use if same else use._replace(meanings=meanings, is_new=use.is_new and not use.is_import)
                    )
        return self._waiting

    def _files_in(self, path: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            self._file(Path(error.filename)).faults.append(Fault(f"Cannot read it: {error.strerror}."))

        if not path.exists():
            raise TpucasesError(f"There is no file or folder {path}.")
        if not path.is_dir():
            yield path
            return
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders[:] = sorted(name for name in folders if _is_the_users(Path(folder, name)))
            found = (
                Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES) and name[0] != "."
            )
            yield from filter(Path.is_file, found)

    def _file(self, path: Path) -> File:
        key = os.path.realpath(path)
        if key not in self._files:
            self._files[key] = File(path)
            self._waiting.append(self._files[key])
        return self._files[key]

    def _read(self, file: File) -> None:
        programs, file.faults = parse(file.path)
        for parts in filter(None, programs):
            try:
                program = read_program(parts, lambda root: root in _PACKAGES or bool(self._module(file, (root,))))
            except RecursionError:
                file.faults.append(Fault(TOO_DEEP))
                continue
            file.programs.append(program)
            file.group.patched |= program.patched
            for part in parts:
                file.group.read_settings(part.text)
            # What is imported under a guard may be for another version.
            imports = (use for use in program.uses if use.is_import and not use.guard & Guard.NAMES)
            for parts_ in {meaning.parts for use in imports for meaning in use.meanings}:
                for path, _ in self._modules(file, parts_):
                    _unite(file.group, self._file(path).group)

    def _import_path(self, folder: Path) -> list[Path]:
        """Its own folder, those above it up to the top of its package, and the folder that was given."""
        folders = [folder]
        while (folders[-1] / "__init__.py").is_file() and folders[-1].absolute() != (
            above := _above(folders[-1])
        ).absolute():
            folders.append(above)
        return [*folders, *(given for given in self._given if folder.is_relative_to(given))]

    def _find_module(self, file: File, parts: tuple[str, ...]) -> Path | None:
        """A file, or a folder with no __init__.py."""
        *package, name = parts
        if name.startswith("."):
            return _package(functools.reduce(lambda folder, _: _above(folder), name[1:], file.path.parent))
        if package:
            above = self._module(file, tuple(package))
            folders = [above.parent if above.name == "__init__.py" else above] if above else []
        else:
            folders = self._folders(file.path.parent)
        hides = not package and name in _PACKAGES  # which a module inside a package, or a bare folder, cannot do
        for folder in folders:
            for path in (folder / name / "__init__.py", folder / f"{name}.py", *([] if hides else [folder / name])):
                is_module = os.path.isfile(path) if path.suffix else os.path.isdir(path)
                if is_module and not (hides and (path == file.path or os.path.isfile(folder / "__init__.py"))):
                    return path
        return None

    def _modules(self, file: File, parts: tuple[str, ...]) -> Iterator[tuple[Path, int]]:
        """Each of the user's files that this name passes through, and how many parts lead to it."""
        for count in range(1, len(parts) + 1):
            if parts[count - 1] == CALL or not (path := self._module(file, parts[:count])):
                return
            if path.suffix == ".py":
                yield path, count

    def _follow(self, file: File, meanings: Meanings, steps: int) -> Meanings:
        """With each name that comes through a module of the user's replaced by what that module imported."""
        each = [(meaning, self._through(file, meaning, steps)) for meaning in meanings]
        return joined(found for meaning, found in each if found is not None)

    def _through(self, file: File, meaning: Meaning, steps: int) -> Meanings | None:
        """None if it is a module's `*` that does not hold the name."""
        if not self._module(file, meaning.parts[:1]):
            return frozenset([meaning] if meaning.parts[0] in _PACKAGES else [])
        path, count = [(None, 0), *self._modules(file, meaning.parts)][-1]
        other = self._files.get(os.path.realpath(path)) if path else None
        if not (steps and other and other.programs and meaning.parts[count:]):
            return frozenset()
        (name, *rest), program = meaning.parts[count:], other.programs[0]
        if name in program.exports:
            found = program.exports[name]
        elif program.stars:
            found = frozenset(star.extended(name)._replace(by_star=True) for star in program.stars)
        else:
            return None if meaning.by_star else frozenset()
        extended = [one.extended(*rest) for one in found]
        guarded = frozenset(one._replace(unguarded=min(one.unguarded, meaning.unguarded)) for one in extended)
        return self._followed(other, guarded, steps - 1)


def _is_the_users(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or is_environment)


def _above(folder: Path) -> Path:
    return Path(os.path.normpath(folder / ".."))


def _package(folder: Path) -> Path:
    return folder / "__init__.py" if os.path.isfile(folder / "__init__.py") else folder


def _unite(one: Group, other: Group) -> None:
    if one is not other:
        small, large = sorted((one, other), key=lambda group: len(group.files))
        large.files += small.files
        large.legacy_keras |= small.legacy_keras
        large.keras_on_jax |= small.keras_on_jax
        large.patched |= small.patched
        for file in small.files:
            file.group = large
