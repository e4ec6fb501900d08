"""What the case files say about logs.

Reading every case would take longer than an answer may, so what `explain` needs of the catalogue is cached until one of
its files changes. The rest of a case is read only if a log matches it.
"""

import contextlib
import functools
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ... import catalog
from ...base.errors import TpucasesError
from ...base.files import CATALOGUE, PACKAGE, cache_folder, write_atomically
from ...catalog.case import ANY_FRAMEWORK, Stage
from ..guesses import telling_words
from ..wordings import Wording, wordings_of
from .frameworks import FRAMEWORKS


class Entry(msgspec.Struct, frozen=True, array_like=True):
    path: str
    family: str
    framework: str
    title: str
    wordings: list[Wording]
    phrases: list[str]  # the telling words of its title, and of each wording
    advised: list[str]  # the other frameworks for which it has a fix
    stages: tuple[Stage, ...]


class _Cached(msgspec.Struct):
    stamp: str
    entries: dict[str, Entry]


class Knowledge:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.entries = _entries(catalog.load(folder)) if folder else _of_catalogue(_stamp())
        self.wordings = [wording for entry in self.entries.values() for wording in entry.wordings]

    def case(self, name: str) -> catalog.Case:
        return catalog.read_case(Path(self.entries[name].path), self.entries[name].family)

    def counterpart(self, name: str, framework: str | None) -> str:
        """The case that has this failure's fix for that framework. Where two have it, they are `X` and `jax_X`."""
        if framework is None:
            return name
        plain = self.plain(name)
        return next(one for one in (f"{framework}_{plain}", plain) if one in self.entries)

    def plain(self, name: str) -> str:
        plain = name.removeprefix(f"{self.entries[name].framework}_")
        return plain if plain in self.entries else name

    def distance(self, name: str, framework: str | None) -> int:
        """A failure that frameworks share is at home in TensorFlow's case, so that comes next after their own."""
        owner = self.entries[name].framework
        return 0 if owner in (framework or "tensorflow", ANY_FRAMEWORK) else 1 if owner == "tensorflow" else 2

    def advises(self, name: str, framework: str | None) -> bool:
        """A user's own case is taken to be meant for the user's logs."""
        if self.folder is not None or framework is None:
            return True
        return self.distance(name, framework) == 0 or framework in self.entries[name].advised


def _entries(cases: Sequence[catalog.Case]) -> dict[str, Entry]:
    ids = {case.id for case in cases}
    entries = {}
    for case in cases:
        others = [name for name in FRAMEWORKS if case.framework == ANY_FRAMEWORK or f"{name}_{case.id}" in ids]
        advised = [name for name, producer in FRAMEWORKS.items() if f"Fix in {producer.title}" in case.sections]
        wordings = list(wordings_of(case, frozenset([case.framework, *others, *advised])))
        phrases = [" ".join(sorted(telling_words(text))) for text in [case.title, *(one.pattern for one in wordings)]]
        entries[case.id] = Entry(
            str(case.path), case.family, case.framework, case.title, wordings, phrases, advised, case.stages
        )
    return entries


def _stamp() -> str:
    """It changes with any case file, and with the code that reads them."""
    code = [path for package in ("catalog", "explanation") for path in sorted((PACKAGE / package).rglob("*.py"))]
    stats = ((path, path.stat()) for path in [*code, *(path for path, _ in catalog.case_files().values())])
    return "\n".join(f"{path} {stat.st_size} {stat.st_mtime_ns}" for path, stat in stats)


@functools.lru_cache(maxsize=1)
def _of_catalogue(stamp: str) -> dict[str, Entry]:
    path = cache_folder() / "explain" / f"{zlib.crc32(bytes(CATALOGUE)):08x}.json"
    with contextlib.suppress(OSError, ValueError):
        cached = msgspec.json.decode(path.read_bytes(), type=_Cached)
        if cached.stamp == stamp:
            return cached.entries
    entries = _entries(catalog.load())
    with contextlib.suppress(TpucasesError, UnicodeError):  # without a cache the answer is the same, only later
        write_atomically({path: msgspec.json.encode(_Cached(stamp, entries)).decode()})
    return entries
