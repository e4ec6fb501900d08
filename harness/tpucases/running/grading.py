"""Hold a run to its baseline: what each verdict means for the exit status."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..base.terminal import notice
from ..catalog import Case, Check
from ..records import Results
from ..records.baselines import Baseline, accept, matching
from ..records.results import some

_GOOD = ("reproduced", "works")


@dataclass(frozen=True)
class Standing:
    """What a verdict means for the exit status, in pytest's words."""

    status: Literal["passed", "failed", "xfailed", "skipped"]
    why: str = ""


def described(baseline: Baseline | None, results: Results | None = None) -> str:
    """What a run was held to."""
    if baseline is None:
        return "No baseline matches this environment, so the verdicts were compared with none."
    edited = edited_since(results, baseline) if results else []
    changed = f" (changed since they were recorded there: {some(edited)})" if edited else ""
    if results and (missing := unrecorded(results, baseline)):
        covered = f"{len(results.results) - len(missing)} of {len(results.results)} cases"
        return f"Baseline: {baseline.path}{changed}, for {covered}. No baseline holds {some(missing)}."
    return f"Baseline: {baseline.path}{changed}"


def edited_since(results: Results, baseline: Baseline) -> list[str]:
    """They are still held to their recorded verdicts: an edit must not excuse a change."""
    digests = {case: row.digest for case, row in baseline.results.items() if row.digest}
    return [one.case for one in results.results if one.digest and one.digest != digests.get(one.case, one.digest)]


def unrecorded(results: Results, baseline: Baseline) -> list[str]:
    return [result.case for result in results.results if result.case not in baseline.results]


def untested(results: Results) -> str | None:
    """Why this run cannot pass whatever its baseline says, if nothing in it ran."""
    reasons = results.why_nothing_ran()
    return f"Nothing was tested, because every check was skipped. {reasons}." if reasons else None


def standing(case: str, check: Check, verdict: str, seen: str, baseline: Baseline | None) -> Standing:
    described = f"{verdict}: {seen}" if seen else verdict
    recorded = baseline.results.get(case) if baseline else None
    if baseline and recorded and verdict != getattr(recorded, check):
        return Standing(
            "failed",
            f"{described}\nThe baseline {baseline.path.name} has {getattr(recorded, check)}. "
            "If the change is right, accept it: run the same command with --accept.",
        )
    if verdict in _GOOD:
        return Standing("passed")
    if verdict == "skipped":
        return Standing("skipped", seen)
    if verdict == "not-reproduced" or (recorded and verdict != "error"):
        return Standing("xfailed", f"{described} (as in the baseline)" if recorded else described)
    return Standing("failed", described)


def standings(results: Results, baseline: Baseline | None) -> dict[tuple[str, Check], Standing]:
    return {
        (result.case, check): standing(result.case, check, *result.verdict_and_seen(check), baseline)
        for result in results.results
        for check in result.checks
        if not result.left_out(check)
    }


def settle(
    results: Results,
    place: Path | None,
    accepting: bool,
    say: Callable[[str], None] = notice,
    cases: Sequence[Case] = (),
) -> Baseline | None:
    """The baseline that these results answer to: with `accepting`, the one just recorded from them.

    `cases` is all that there are, selected or not, so that a full run can prune the baseline.
    """
    if accepting and place and untested(results):
        say("No baseline was written.")
    elif accepting and place:
        ran = results.by_case()
        frameworks = {case.framework for case in cases if case.id in ran}
        every = [case.id for case in cases if case.checks and case.framework in frameworks]
        say(f"Recorded the baseline {accept(results, place, every, say)}")
    return matching(place, results.environment) if place and place.exists() else None


def announce(results: Results, baseline: Baseline | None) -> int:
    """Name each check that fails the run, and what it was held to. Return the run's exit status."""
    failed = {key: one.why for key, one in standings(results, baseline).items() if one.status == "failed"}
    for (case, check), why in failed.items():
        notice(f"FAILED {case}::{check}: {why}")
    if nothing := untested(results):
        notice(nothing)
        return 2
    notice(described(baseline, results))
    if absence := results.compiler_absence():
        notice(absence)
    if any("error" in (result.broken, result.fixed) for result in results.results):
        return 2
    return 1 if failed else 0
