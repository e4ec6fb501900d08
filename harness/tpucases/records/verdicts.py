"""Judging: from a case's declared symptom and an observation to a verdict."""

import re
from typing import cast

from ..catalog.case import Case, Check, Symptom
from ..catalog.digest import digest_of
from .error_text import gist, line_matching
from .results import GUARD, LEFT_OUT, BrokenVerdict, FixedVerdict, Observation, Outcome, Result, Verdict

CRASHED, HUNG = "Crashed with", "Hung until its deadline"


def judge(symptom: Symptom, check: Check, observation: Observation) -> Outcome:
    if observation.ending == "skipped" or observation.ending == "error":
        return Outcome(observation.ending, observation.reason, observation)
    shown = _symptom_shown(symptom, observation)
    trouble = shown or _other_trouble(observation)
    if check == "fixed":
        verdict: Verdict = "fails" if trouble else "works"
    elif shown:
        verdict = "reproduced"
    else:
        verdict = "different-failure" if trouble else "not-reproduced"
    return Outcome(verdict, trouble, observation)


def result_of(case: Case, broken: Outcome | None, fixed: Outcome | None, date: str) -> Result:
    left_out, lacking = (Outcome("skipped", why, Observation(ending="skipped")) for why in (LEFT_OUT, GUARD))
    broken, fixed = lacking if case.guard else broken or left_out, fixed or left_out
    evidence = broken.observation.evidence if broken.observation.evidence != "none" else fixed.observation.evidence
    return Result(
        case=case.id,
        broken=cast(BrokenVerdict, broken.verdict),
        fixed=cast(FixedVerdict, fixed.verdict),
        evidence=evidence,
        title=case.title,
        family=case.family,
        broken_seen=broken.seen,
        fixed_seen=fixed.seen,
        broken_observation=broken.observation,
        fixed_observation=fixed.observation,
        date=date,
        digest=digest_of(case),
    )


def _symptom_shown(symptom: Symptom, seen: Observation) -> str:
    """A line that describes the declared symptom if the observation shows it, else nothing."""

    def matches(text: str) -> bool:
        return re.search(symptom.match, text, re.DOTALL) is not None

    if seen.while_loading:
        return ""
    match symptom.kind, seen.ending:
        case "exception", "exception":
            declared = {name.rpartition(".")[2] for name in symptom.raises}
            return _other_trouble(seen) if declared & set(seen.error_classes) and matches(seen.message) else ""
        case "hang", "hang" if matches(seen.traceback):
            return _other_trouble(seen)
        case "crash", "crash" if seen.signal == symptom.signal and matches(seen.output):
            return f"{_other_trouble(seen)}: {line_matching(symptom.match, seen.output)}"
        case "warning", "returned" if matches(seen.output):
            return f"Warning: {line_matching(symptom.match, seen.output)}"
        case "memory", "returned" if seen.memory_growth_mb > symptom.memory_limit_mb:
            return f"Memory grew by {seen.memory_growth_mb:.0f} MB, past the limit of {symptom.memory_limit_mb:.0f} MB"
        case "wrong-value", "returned" if matches(_other_trouble(seen)):
            return _other_trouble(seen)
    return ""


def _other_trouble(seen: Observation) -> str:
    match seen.ending:
        case "exception":
            return f"{seen.error_classes[0]}: {gist(seen.message)}".rstrip(": ")
        case "crash":
            return f"{CRASHED} {seen.signal}"
        case "exit":
            return f"Exited early with status {seen.exit_code}"
        case "hang":
            return HUNG
    wrong = next((value for value in seen.values if not value.agrees), None)
    return f"Wrong value: expected {wrong.expected}, got {wrong.actual}" if wrong else ""
