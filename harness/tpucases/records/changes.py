"""What changed between two sets of results, in plain words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, cast

import msgspec

from ..base.errors import BrokenEnvironmentError, TpucasesError
from ..catalog import CHECKS, Check
from ..in_env.rigs import NO_COMPILER
from .error_text import same_message
from .results import Environment, Result, Results, told
from .verdicts import CRASHED, HUNG

# By kind of change, the worst first: the words for it, and whether it is for the worse.
KINDS = {
    "fix-stopped-working": ("the fix stopped working", True),
    "failure-appeared": ("the failure appeared", True),
    "failure-changed": ("it fails in another way", True),
    "runs-and-fails": ("the case now runs, and fails unexpectedly", True),
    "cannot-run": ("the case can no longer run", True),
    "failure-went-away": ("the failure went away", False),
    "fix-started-working": ("the fix started working", False),
    "message-changed": ("the failure changed its message", False),
    "can-run": ("the case can now run", False),
    "left-out": ("a check was left out of the new run", False),
    "case-removed": ("the case is only in the old results", False),
    "case-added": ("the case is only in the new results", False),
}

# A verdict, made finer where that decides a change. "fatal" is an unexpected crash or hang.
Status = Literal[
    "reproduced", "not-reproduced", "different-failure", "works", "fails", "skipped", "error", "fatal", "left-out",
    "no-such-check", "no-compiler",
]  # fmt: skip
_NOT_RUN = ("skipped", "error", "left-out", "no-such-check", "no-compiler")
_UNEXPECTED = ("different-failure", "fails", "fatal")
FAILING = ("reproduced", *_UNEXPECTED)


class Change(msgspec.Struct, frozen=True):
    case: str
    change: str
    description: str
    worse: bool
    title: str
    old: str
    new: str


class Comparison(msgspec.Struct, frozen=True):
    old: Environment
    new: Environment
    compared: int
    worse: bool
    changes: list[Change]
    stopped_early: bool = False
    without_compiler: int = 0  # the cases compared that need the TPU compiler, and on one side or both had none
    untested: int = 0  # the cases that the old run tried and the new one did not, in whole or in part
    never_passed: dict[str, str] = {}  # the cases that went wrong on both sides, and so compared nothing, with why

    @property
    def status(self) -> int:
        return 1 if self.worse else 3 if self.never_passed else 0

    def __str__(self) -> str:
        early = " The new run stopped early, so it proves nothing of the cases that it did not reach."
        absence = f" Without the TPU compiler, {self.without_compiler} of the cases did not run."
        untested = (
            f" The new run left out {self.untested} of the cases that the old one ran, so it cannot pass. If that was "
            "on purpose, --cases DIR compares only those that remain."
        )
        remarks = [(early, self.stopped_early), (absence, self.without_compiler), (untested, self.untested)]
        never = [f" {case} never passed, so it compared nothing: {why}" for case, why in self.never_passed.items()]
        return "".join([self._totals(), *(text for text, applies in remarks if applies), *never])

    def _totals(self) -> str:
        if not self.changes and not self.compared:
            return "Nothing was compared."
        if not self.changes:
            return f"No changes in the {self.compared} cases compared."
        worse = sum(change.worse for change in self.changes)
        changed = len({change.case for change in self.changes if not change.change.startswith("case-")})
        return f"{changed} of {self.compared} cases changed. {worse} of {len(self.changes)} changes are for the worse."


def require_usable(results: Results, name: Path | str) -> None:
    """A run in which nothing ran must not read as fifty regressions, nor as no changes."""
    verdicts = {verdict for result in results.results for verdict in (result.broken, result.fixed)}
    if not verdicts or ("error" in verdicts and verdicts <= set(_NOT_RUN)):
        raise BrokenEnvironmentError(f"No case ran in {name}: its environment was broken. Mend that, and run it again.")


def compare(old: Results, new: Results) -> Comparison:
    if old.environment.framework != new.environment.framework:
        raise TpucasesError(
            f"One file holds {old.environment.title}'s cases and the other {new.environment.title}'s, and they share "
            "none. `tpucases report` shows them side by side."
        )
    before, after = old.by_case(), new.by_case()
    shared = [case for case in after if case in before]
    if all(before[case].skipped and after[case].skipped for case in shared):
        why = f" Skipped: {reasons}." if (reasons := new.why_nothing_ran()) else ""
        raise TpucasesError(f"No case is in both results and ran in either, so there is nothing to compare.{why}")
    changes = [change for case in shared for change in _changes(before[case], after[case])]
    failed = {case: why for case in shared if _never_passed(before[case]) and (why := _never_passed(after[case]))}
    compared = len(shared) - len(failed.keys() - {change.case for change in changes})
    for case, result in after.items():
        if case not in before:
            failing = any(status(result, check) in (*_UNEXPECTED, "error") for check in CHECKS)
            changes.append(_change("case-added", result, "", result.verdicts, worse=failing))
    removed = [result for case, result in before.items() if case not in after]
    changes += [_change("case-removed", result, result.verdicts, "") for result in removed]
    # What did not run got no worse, as far as anyone knows. Nor did it pass, so it still fails the comparison.
    untested = sum(not result.skipped and result.case not in new.documented_only for result in removed)
    untested += sum(change.change == "left-out" for change in changes)
    changes.sort(key=lambda change: (not change.worse, list(KINDS).index(change.change), change.case))
    worse = new.stopped_early or untested > 0 or any(change.worse for change in changes)
    lacking = sum(before[case].lacked_compiler or after[case].lacked_compiler for case in shared)
    return Comparison(
        old.environment, new.environment, compared, worse, changes, new.stopped_early, lacking, untested, failed
    )


def _never_passed(result: Result) -> str:
    """What went wrong, if a check could not run or none did its job: as when a guard fails, or does not import."""
    statuses = {check: status(result, check) for check in result.checks}
    blamed = next((check for check in statuses if statuses[check] == "error"), None)
    blamed = blamed or ("fixed" if set(statuses.values()) <= set(_UNEXPECTED) else None)
    return f"{told(*result.verdict_and_seen(blamed)).rstrip('.')}." if blamed else ""


def status(result: Result, check: Check) -> Status:
    verdict, seen = result.verdict_and_seen(check)
    if check not in result.checks:
        return "no-such-check"
    if result.left_out(check):
        return "left-out"
    if (verdict, seen) == ("skipped", NO_COMPILER):
        return "no-compiler"
    return "fatal" if verdict in _UNEXPECTED and seen.startswith((CRASHED, HUNG)) else cast(Status, verdict)


def kind_of_change(check: Check, old: Status, new: Status) -> str | None:
    """The change that the statuses show by themselves. Where there is none, two failures may differ in their words."""
    if new == "error":
        return None if old == "error" else "cannot-run"
    if old in _NOT_RUN:
        if new in _UNEXPECTED:
            return "runs-and-fails"
        return "can-run" if old in ("skipped", "error", "no-compiler") and new not in _NOT_RUN else None
    if new in _NOT_RUN:
        return {"skipped": "cannot-run", "left-out": "left-out", "no-compiler": "left-out"}.get(new)
    if old == new:
        return None
    if old in FAILING and new in FAILING:
        return "failure-changed" if old == "reproduced" or new == "fatal" else "message-changed"
    if new in FAILING:
        return "failure-appeared" if check == "broken" else "fix-stopped-working"
    return "failure-went-away" if check == "broken" else "fix-started-working"


def _changes(old: Result, new: Result) -> Iterator[Change]:
    found: dict[str, Change] = {}
    for check in CHECKS:
        before, after = old.verdict_and_seen(check), new.verdict_and_seen(check)
        statuses = status(old, check), status(new, check)
        kind = kind_of_change(check, *statuses)
        if not kind and set(statuses) <= set(FAILING) and before[1] and after[1]:
            kind = None if same_message(before[1], after[1]) else "message-changed"
        if kind:
            found.setdefault(kind, _change(kind, new, told(*before), told(*after)))
    if "runs-and-fails" in found:
        found.pop("can-run", None)
    yield from found.values()


def _change(kind: str, result: Result, old: str, new: str, worse: bool | None = None) -> Change:
    description, usually_worse = KINDS[kind]
    return Change(result.case, kind, description, usually_worse if worse is None else worse, result.title, old, new)
