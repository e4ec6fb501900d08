"""The case files in a folder, and ways to pick among them: by name, by word, or by what another command found."""

import difflib
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..base.errors import TpucasesError
from ..base.files import CATALOGUE
from .case import ANY_FRAMEWORK, Case, Sign
from .reader import read_case


def load(folder: Path | None = None) -> list[Case]:
    """Every case in a folder, by family and id. A subfolder's name is its cases' family."""
    cases = [read_case(path, family) for path, family in case_files(folder).values()]
    return sorted(cases, key=lambda case: (case.family, case.id))


def case_files(folder: Path | None = None) -> dict[str, tuple[Path, str]]:
    """By id, each case's file and family. No file is read."""
    folder = folder or CATALOGUE
    if not folder.is_dir():
        raise TpucasesError(f"--cases {folder} is not a folder. Give the folder that holds your case files.")
    found: dict[str, tuple[Path, str]] = {}
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder).parts
        if path.name == "conftest.py" or any(part.startswith(("_", ".")) for part in parts):
            continue
        if path.stem in found:
            raise TpucasesError(f"{path} and {found[path.stem][0]} have the same id. Rename one of them.")
        found[path.stem] = path, parts[0] if len(parts) > 1 else "other"
    if not found:
        raise TpucasesError(f"{folder} holds no case files (*.py). docs/writing-a-case.md shows how to write one.")
    return found


_catalogue = functools.cache(load)
_files = functools.cache(case_files)


def find(cases: Sequence[Case], case_id: str) -> Case:
    for case in cases:
        if case.id == case_id:
            return case
    raise _unknown("case", case_id, (case.id for case in cases))


def select(cases: Sequence[Case], names: Sequence[str] = (), families: Sequence[str] = ()) -> list[Case]:
    """The cases with these ids or in these families; all of them if neither is given. A name may be a family."""
    known = {case.family for case in cases}
    for family in families:
        if family not in known:
            raise _unknown("family", family, known)
    for name in names:
        if name not in known:
            find(cases, name)
    wanted = {*names, *families}
    return [case for case in cases if not wanted or case.id in wanted or case.family in wanted]


def of_framework(cases: Iterable[Case], framework: str) -> list[Case]:
    return [case for case in cases if case.framework in (framework, ANY_FRAMEWORK)]


def runnable(cases: Sequence[Case]) -> list[Case]:
    found = [case for case in cases if not case.documented_only]
    if not found:
        raise TpucasesError(f"{cases[0].id} is documented only, so there is nothing to run. Try `tpucases show`.")
    return found


def search(cases: Sequence[Case], words: Sequence[str]) -> list[Case]:
    """The cases whose id, family, text or messages hold every word, in any letter case."""

    def text(case: Case) -> str:
        parts = [case.id, case.family, case.title, case.symptom.match, *case.sections.values(), *case.wordings]
        return " ".join(parts).casefold()

    return [case for case in cases if all(word.casefold() in text(case) for word in words)]


def related(cases: Sequence[Case], case: Case) -> list[Case]:
    """A link counts in both directions, so it is written once."""
    return [other for other in cases if other.id in case.related or case.id in other.related]


def _unknown(kind: str, name: str, known: Iterable[str]) -> TpucasesError:
    known = sorted(known)
    near = [*(one for one in known if name.casefold() in one), *difflib.get_close_matches(name, known, cutoff=0.5)]
    near = list(dict.fromkeys(near))[:5] or difflib.get_close_matches(name, known, cutoff=0)
    return TpucasesError(f"There is no {kind} {name!r}. Nearest: {', '.join(near)}. `tpucases list` shows them all.")


@functools.cache
def _claiming(sign: Sign) -> list[Case]:
    """Reading every case would take most of the time that a scan may."""
    cases = [by_id(name) for name, (path, _) in _files().items() if sign in path.read_text(encoding="utf-8")]
    return sorted((case for case in cases if sign in case.signs), key=lambda case: (case.family, case.id))


@functools.cache
def by_id(case_id: str) -> Case:
    return read_case(*_files()[case_id])


def explaining(sign: Sign, framework: str = "tensorflow") -> Case:
    """The case for what `doctor`, `scan` or a rehearsal found: the framework's own, else one that serves any."""
    found = _claiming(sign)
    return next((case for case in found if case.framework == framework), found[0])


def affecting(package: str, version: str) -> list[Case]:
    """The cases whose failure this release is known to have."""
    from packaging.requirements import Requirement

    return [
        case
        for case in _catalogue()
        for releases in map(Requirement, case.affects)
        if releases.name == package and releases.specifier.contains(version, prereleases=True)
    ]
