"""The names that a scan finds missing, beside what the run itself met."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ..base.errors import BrokenEnvironmentError
from ..scanning.result import Missing, Scan
from .answer import Line, Rehearsal
from .display import finding_as_text
from .findings import Finding, finding

STOPPED_THERE = "The run stopped there with"
_IF_REACHED = " The script fails if it comes to this line."
_MAY_PASS = {"attribute": " To read it fails, and to set it has no effect.", "override": ""}  # by kind
_CAN_FIX = "`tpucases scan --fix` rewrites the missing names that have one safe answer."


def scanned(script: Path, python: Path, path: list[str], say: Callable[[str], None]) -> Scan | None:
    from ..scanning.scan import scan_against  # only once the script's process is at work

    try:
        scan = scan_against(script, python, path, say)
    except BrokenEnvironmentError:
        say("The script's names were not scanned, as the framework gave no list of its own.")
        return None
    for one in scan.missing if scan else ():
        say(f"Missing: {finding_as_text(_as_finding(one))}")
    return scan


def with_missing(answer: Rehearsal, missing: Sequence[Missing], stopped_at: Line | None) -> Rehearsal:
    """They are findings if the script is sure to fail on one of them. Else they may be in code that never runs."""
    found, others = list(answer.findings), []
    for one in missing:
        met = next((at for at, other in enumerate(found) if _is_about(other, one)), None)
        if met is None:
            others.append(one)
        else:
            named = _as_finding(one)
            message = f"{named.message} {STOPPED_THERE} {found[met].message}"
            found[met] = msgspec.structs.replace(named, message=message, line=found[met].line)
    lies_ahead = stopped_at and any(_lies_ahead(one, stopped_at) for one in others)
    answer = msgspec.structs.replace(answer, missing=list(missing), notes=[*answer.notes, *[_CAN_FIX][: len(missing)]])
    if not lies_ahead and len(others) == len(missing):
        warnings = [_as_finding(one, _MAY_PASS.get(one.kind, _IF_REACHED)) for one in others]
        return msgspec.structs.replace(answer, warnings=[*answer.warnings, *warnings])
    found += map(_as_finding, others)
    notes = [*answer.notes, *filter(None, [answer.reason])]
    return msgspec.structs.replace(answer, verdict="fails", findings=found, reason=None, notes=notes)


def _lies_ahead(missing: Missing, stop: Line) -> bool:
    """One that the run has passed is there after all, as when a library has put it there."""
    is_later = (missing.cell or 0, missing.line) >= (stop.cell or 0, stop.line)
    is_fatal = missing.always_runs and missing.case is not None and missing.kind not in _MAY_PASS
    return is_fatal and missing.file == stop.file and is_later


def _is_about(found: Finding, missing: Missing) -> bool:
    """Python names a call's first line, which may be above that of its keyword."""
    is_near = found.line == missing.line or (
        missing.kind in ("keyword", "argument") and (found.line or 0) < missing.line
    )
    same = (found.file, found.cell) == (missing.file, missing.cell) and found.case in (missing.case, None)
    return same and is_near and found.name is None


def _as_finding(missing: Missing, more: str = "") -> Finding:
    found = finding(missing.case, missing.sentence() + more)
    place = {"file": missing.file, "line": missing.line, "cell": missing.cell}
    return msgspec.structs.replace(
        found, fix=missing.replacement or found.fix, code=missing.code, name=missing.name, **place
    )
