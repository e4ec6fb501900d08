"""What lets a reader get to a case on a page: the cases that its text names, and the errors that it is known by."""

import re
from collections.abc import Iterable, Mapping

from ..catalog import Case

# Not a part of a dotted name or a path. An id with no underscore may be a plain word, so it counts only as `code`.
CASE_NAME = re.compile(r"`(\w+)`|`[^`\n]+`|(?<![\w./])([^\W_]+_\w+)(?![\w(]|\.\w)")
_WEAK_MARK = re.compile(r"\(\?#[^)]*\b(fallback|consequence|hint)\b")
_ONLY_IN_PYTHON = re.compile(r"\(\?#[^)]*\)|\(\?[aimsx]+\)|(?<=\(\?)P(?=<)")


def with_those_named(ids: Iterable[str], cases: Mapping[str, Case]) -> dict[str, Case]:
    """These cases, and all that their texts lead to, so that no link on a page is left with nowhere to go."""
    found: dict[str, Case] = {}
    pending = list(ids)
    for case_id in pending:
        if case_id in cases and case_id not in found:
            case = found[case_id] = cases[case_id]
            pending += case.related
            pending += [code or plain for code, plain in CASE_NAME.findall(" ".join(case.sections.values()))]
    return found


def error_patterns(cases: Iterable[Case]) -> dict[str, tuple[list[str], list[str], str]]:
    """By case, for a browser: the patterns that name its failure, those that only go with it, and its symptom."""
    found = {}
    for case in cases:
        own = [case.symptom.match] if case.symptom.match and case.symptom.kind in ("exception", "crash") else []
        strong: list[str] = []
        weak: list[str] = []
        for pattern in case.wordings or own:
            (weak if _WEAK_MARK.search(pattern) else strong).append(_ONLY_IN_PYTHON.sub("", pattern))
        found[case.id] = strong, weak, " ".join([*case.symptom.raises, case.symptom.signal, case.symptom.match])
    return found
