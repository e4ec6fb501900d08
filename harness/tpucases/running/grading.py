"""Hold a run to its baseline: what each verdict means for the exit status."""

from typing import Literal, NamedTuple

from ..base.terminal import notice
from ..catalog import Check
from ..records import Results
from ..records.baselines import Baseline
from ..records.results import some, told

_GOOD = ("reproduced", "works")


class Grade(NamedTuple):
    """What a verdict means for the exit status, in pytest's words."""

    status: Literal["passed", "failed", "xfailed", "skipped"]
    why: str = ""


def baseline_in_words(results: Results, baseline: Baseline | None) -> str:
    if baseline is None:
        return "No baseline matches this environment, so the verdicts were compared with none."
    edited = edited_since(results, baseline)
    changed = f" (changed since they were recorded there: {some(edited)})" if edited else ""
    if missing := unrecorded(results, baseline):
        covered = f"{len(results.results) - len(missing)} of {len(results.results)} cases"
        return f"Baseline: {baseline.path}{changed}, for {covered}. No baseline holds {some(missing)}."
    return f"Baseline: {baseline.path}{changed}"


def edited_since(results: Results, baseline: Baseline) -> list[str]:
    """The cases whose code has changed. They are still held to their recorded verdicts: an edit excuses no change."""
    digests = {case: row.digest for case, row in baseline.results.items() if row.digest}
    return [one.case for one in results.results if one.digest and one.digest != digests.get(one.case, one.digest)]


def unrecorded(results: Results, baseline: Baseline) -> list[str]:
    return [result.case for result in results.results if result.case not in baseline.results]


def untested(results: Results) -> str | None:
    """Why this run cannot pass whatever its baseline says, if nothing in it ran."""
    reasons = results.why_nothing_ran()
    return f"Nothing was tested, because every check was skipped. {reasons}." if reasons else None


def grade(case: str, check: Check, verdict: str, seen: str, baseline: Baseline | None) -> Grade:
    described = told(verdict, seen)
    recorded = baseline.results.get(case) if baseline else None
    if baseline and recorded and verdict != getattr(recorded, check):
        return Grade(
            "failed",
            f"{described}\nThe baseline {baseline.path.name} has {getattr(recorded, check)}. "
            "If the change is right, accept it: run the same command with --accept.",
        )
    if verdict in _GOOD:
        return Grade("passed")
    if verdict == "skipped":
        return Grade("skipped", seen)
    if verdict == "not-reproduced" or (recorded and verdict != "error"):
        return Grade("xfailed", f"{described} (as in the baseline)" if recorded else described)
    return Grade("failed", described)


def grades(results: Results, baseline: Baseline | None) -> dict[tuple[str, Check], Grade]:
    return {
        (result.case, check): grade(result.case, check, *result.verdict_and_seen(check), baseline)
        for result in results.results
        for check in result.checks
        if not result.left_out(check)
    }


def announce(results: Results, baseline: Baseline | None) -> int:
    """Name each check that fails the run, and what it was held to. Return the run's exit status."""
    failed = {key: one.why for key, one in grades(results, baseline).items() if one.status == "failed"}
    for (case, check), why in failed.items():
        notice(f"FAILED {case}::{check}: {why}")
    if nothing := untested(results):
        notice(nothing)
        return 2
    notice(baseline_in_words(results, baseline))
    if absence := results.compiler_absence():
        notice(absence)
    if any("error" in (result.broken, result.fixed) for result in results.results):
        return 2
    return 1 if failed else 0
