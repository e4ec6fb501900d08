"""The user's files, with the modules of their own that they import."""

import contextlib
import functools
import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...base.errors import TpucasesError, faults_as_errors
from ...base.files import shown_name
from ..full_names import CALL, Meaning, Meanings, extended, joined, plainly
from ..releases.libraries import LIBRARIES
from ..result import Unread
from ..workers import Each, Result
from .files import File, unite
from .guards import Guard
from .modules import PACKAGES, Modules
from .parsing import TOO_DEEP, Part, parse
from .reader import ProgramReader
from .resolving import Resolver
from .supplied import ANY, settings
from .uses import Program, Use

_SUFFIXES = (".py", ".ipynb")
_NOT_THE_USERS = {"__pycache__", "site-packages", "dist-packages", "node_modules"}
_MAY_HOLD_A_FLAG = re.compile(r"(?i)version|attr\(|Error|find_spec|eagerly")
_STEPS = 8  # through how many of the user's modules a name is followed


class Reading(NamedTuple):
    """What one file says, with no regard to the others."""

    programs: list[Program]
    unread: list[Unread]
    settings: list[tuple[str, str]]


@contextlib.contextmanager
def no_collections() -> Iterator[None]:
    """Each would walk a long file's whole tree, or all the uses found so far, again."""
    with contextlib.ExitStack() as after:
        if gc.isenabled():
            gc.disable()
            after.callback(gc.enable)
        yield


class Project:
    def __init__(self, paths: Sequence[Path], each: Each) -> None:
        self._modules, self.each = Modules(paths), each
        self._by_path: dict[str, File] = {}
        self.files: list[File] = []
        self._flags_in = functools.cache(self._read_flags)
        self._followed = functools.cache(self._follow)
        for path in paths:
            found = [self._file(one) for one in self._files_in(path)]
            if not found:
                raise TpucasesError(f"{path} holds no .py or .ipynb file, so there is nothing to scan.")
            found[0].is_given |= not path.is_dir()
        for file in self.files:
            file.is_named = True

    def read_all(self) -> None:
        for file, reading in self.each_file(self.read_only):
            self.take(file, reading)
        self.link(self.files)

    def each_file(self, read: Callable[[File], Result]) -> Iterator[tuple[File, Result]]:
        """The modules that they import come after them, once `take` has seen the imports."""
        done = 0
        while done < len(self.files):
            waiting, done = [file for file in self.files[done:] if not file.unread], len(self.files)
            yield from zip(waiting, self.each("Read", read, waiting), strict=True)

    def read(self, file: File, data: bytes | None = None) -> tuple[Reading, list[ProgramReader]]:
        """`data` stands for what the file holds. The readers keep its trees."""
        reading, readers = Reading([], [], []), []
        follows, is_flag = self._follower(file.path), functools.partial(self._is_flag, file.path)
        try:
            with faults_as_errors():
                programs, reading.unread[:] = parse(file.path, data)
                for parts in filter(None, programs):
                    try:
                        reader = ProgramReader(parts, follows, is_flag, _is_imported_by(programs, parts[0].writes))
                        reading.programs.append(reader.read())
                    except RecursionError:
                        reading.unread.append(Unread(TOO_DEEP, file.name))
                        continue
                    readers.append(reader)
                    reading.settings.extend(setting for part in parts for setting in settings(part))
        except TpucasesError as error:
            reading.unread.append(Unread(str(error), file.name))
        return reading, readers

    def read_only(self, file: File) -> Reading:
        reading, readers = self.read(file)
        for reader in readers:
            reader.resolver.close()
        return reading

    def take(self, file: File, reading: Reading) -> None:
        file.programs, file.unread = reading.programs, reading.unread
        for name, value in reading.settings:
            file.group.set_variable(name, value)
        # What is imported under a guard may be for another version.
        uses = (use for program in file.programs for use in program.uses)
        imports = (use for use in uses if use.is_import and not use.guard & Guard.NAMES)
        for imported in dict.fromkeys(meaning.parts for use in imports for meaning in use.meanings):
            for path, _ in self._modules.along(file.path, imported):
                other = self._file(path)
                other.is_imported |= other is not file
                unite(file.group, other.group)

    def link(self, files: Sequence[File]) -> None:
        """Follow the names of these whole groups through their other files. It is done again after one has changed."""
        self._followed.cache_clear()
        for file in files:
            file.uses, file.library_uses, file.lent = [], [], set()
            file.group.patched, file.group.imported, file.group.starred = set(), set(), set()
        for file in files:
            for program in file.programs:
                file.group.starred |= program.starred
                for use, spots in program.uses.items():
                    of_framework, of_library = self.followed(file, use)
                    if of_framework:
                        file.uses.append((of_framework, spots))
                    if of_library:
                        file.library_uses.append((of_library, spots))
                for one in (one for patch in program.patches for one in self._followed(file, patch, _STEPS)):
                    file.group.patched.update([plainly(".".join(one.parts)), f"{ANY}.{one.parts[-1]}"])
            imports = (meaning.parts for use, _ in file.uses if use.is_import for meaning in use.meanings)
            file.group.imported.update(parts[:count] for parts in imports for count in range(2, len(parts) + 1))

    def meanings_of(self, file: File, meanings: Meanings) -> Meanings:
        return self._followed(file, meanings, _STEPS)

    def followed(self, file: File, use: Use) -> tuple[Use | None, Use | None]:
        """As a use of a framework, and as one of a library."""
        meanings = self._followed(file, use.meanings, _STEPS)
        if meanings != use.meanings:  # what is imported from a module of the user's, that module has asked for
            use = use._replace(meanings=meanings, is_new=use.is_new and not use.is_import, unused="")
        if use.unused and file.may_lend(use.unused.partition(".")[0]):
            use = use._replace(unused="")
        if not (of_libraries := _of_libraries(meanings)):
            return use if meanings else None, None
        starred = frozenset(one for one in meanings - of_libraries if one.by_star)
        return use._replace(meanings=starred) if starred else None, use

    def _files_in(self, path: Path) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            folder = self._file(Path(error.filename))
            folder.unread.append(Unread(f"Cannot read it: {error.strerror}.", shown_name(folder.path)))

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
        if key not in self._by_path:
            self._by_path[key] = File(path)
            self.files.append(self._by_path[key])
        return self._by_path[key]

    def _follower(self, path: Path) -> Callable[[str], bool]:
        return lambda root: root in PACKAGES or bool(self._modules.find(path, (root,)))

    def _is_flag(self, file: Path, parts: tuple[str, ...]) -> bool:
        modules = self._modules.along(file, parts)
        return any(len(parts) == count + 1 and parts[-1] in self._flags_in(path) for path, count in modules)

    def _read_flags(self, path: Path) -> set[str]:
        """It is asked for in the middle of another file, and so is read apart."""
        parts = [part for program in parse(path)[0][:1] for part in program if _MAY_HOLD_A_FLAG.search(part.text)]
        return {name for part in parts for name in Resolver(part.tree, self._follower(path), lambda _: False).flags()}

    def _follow(self, file: File, meanings: Meanings, steps: int) -> Meanings:
        """With each name that comes through a module of the user's replaced by what that module imported."""
        each = [(meaning, self._through(file, meaning, steps)) for meaning in meanings]
        return joined(found for meaning, found in each if found is not None)

    def _through(self, file: File, meaning: Meaning, steps: int) -> Meanings | None:
        """None if it is a module's `*` that does not hold the name."""
        if not self._modules.find(file.path, meaning.parts[:1]):
            return frozenset([meaning] if meaning.parts[0] in PACKAGES else [])
        path, count = [(None, 0), *self._modules.along(file.path, meaning.parts)][-1]
        other = self._by_path.get(os.path.realpath(path)) if path else None
        if not (steps and other and other.programs and meaning.parts[count:]):
            return frozenset()
        (name, *rest), program = meaning.parts[count:], other.programs[0]
        other.lent.add(name)
        if rest[:1] == [CALL] and name + CALL in program.exports:
            found, rest = program.exports[name + CALL], rest[1:]
        elif name in program.exports:
            found = program.exports[name]
        elif program.stars:
            found = frozenset(star.extended(name)._replace(by_star=True) for star in program.stars)
        else:
            return None if meaning.by_star else frozenset()
        found = functools.reduce(extended, rest, found)
        guarded = frozenset(one._replace(unguarded=min(one.unguarded, meaning.unguarded)) for one in found)
        return self._followed(other, guarded, steps - 1)


@functools.lru_cache(maxsize=2**14)
def _of_libraries(meanings: Meanings) -> Meanings:
    return frozenset(one for one in meanings if one.parts[0] in LIBRARIES)


def _is_imported_by(programs: list[list[Part]], written: str) -> bool:
    """For a module that a cell writes."""
    pattern = rf"\b(import|from) [\w., ]*\b{re.escape(Path(written).stem)}\b"
    return bool(written) and any(re.search(pattern, part.code) for parts in programs for part in parts)


def _is_the_users(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or is_environment)
