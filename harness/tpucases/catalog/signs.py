"""From what `doctor`, `scan` or a rehearsal found to the case that explains it, as the case files declare."""

import functools

from .case import Case, Sign
from .reader import read_case
from .selection import case_files, load

_catalogue = functools.cache(load)
_files = functools.cache(case_files)


@functools.cache
def _claiming(sign: Sign) -> list[Case]:
    """Reading every case would take most of the time that a scan may."""
    cases = [by_id(name) for name, (path, _) in _files().items() if sign in path.read_text(encoding="utf-8")]
    return sorted((case for case in cases if sign in case.signs), key=lambda case: (case.family, case.id))


@functools.cache
def by_id(case_id: str) -> Case:
    return read_case(*_files()[case_id])


def explaining(sign: Sign, framework: str = "tensorflow") -> Case:
    """The framework's own case if it has one, else the one that serves any."""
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
