"""One way in which a case's failure shows in a log."""

import functools
import re
from collections.abc import Iterator

import msgspec

from ..catalog import Case
from .matching.patterns import Required, required, tolerant

_MARK = re.compile(r"\(\?#([^)]*)\)")


class Wording(msgspec.Struct, frozen=True, eq=False, array_like=True):
    case: str
    pattern: str
    marks: frozenset[str]  # docs/explain.md says what each means
    required: Required
    frameworks: frozenset[str]  # those whose signs let a `common` wording count

    @property
    def regex(self) -> re.Pattern[str]:
        return _compiled(self.pattern)


_compiled = functools.cache(tolerant)


def wordings_of(case: Case, frameworks: frozenset[str]) -> Iterator[Wording]:
    """`MATCH` is written to judge one known program, and may be too loose for any log. `WORDINGS` replaces it."""
    patterns, implied = case.wordings, []
    if not patterns and case.symptom.match and case.symptom.kind in ("exception", "crash", "warning"):
        patterns, implied = (case.symptom.match,), ["hint"] if case.symptom.kind == "warning" else []
    for pattern in patterns:
        marks = [mark.strip() for found in _MARK.findall(pattern) for mark in found.split(",")]
        yield Wording(case.id, pattern, frozenset([*implied, *marks]), required(pattern), frameworks)
