"""The report of one run: results.json, index.html, report.md and junit.xml."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast
from xml.etree import ElementTree

from ..base.files import write_atomically
from ..base.terminal import printable
from ..catalog import Case, Check
from ..records.baselines import Baseline
from ..records.results import Result, Results, Verdict, some, to_json
from ..running.grading import Grade, edited_since, grades, unrecorded, untested
from .links import error_patterns, with_those_named
from .rendering import render
from .summary import VERDICTS, Summary, evidence_in

_ACCEPT = "run the same command with `--accept`"
_WHAT_TO_DO: dict[Verdict, str] = {
    "reproduced": f"This environment now has the failure. Apply the case's fix to your own code, then {_ACCEPT}.",
    "not-reproduced": f"The failure has gone, so its workaround may no longer be needed. To record that, {_ACCEPT}.",
    "different-failure": (
        "Give the error to `tpucases explain`. If it is the same failure in new words, update the case's `RAISES` or "
        f"`MATCH`. If this environment really differs, {_ACCEPT}."
    ),
    "works": f"Nothing is wrong. To record that it works now, {_ACCEPT}.",
    "fails": (
        "Do not rely on this code here. Give the error to `tpucases explain`, or find the release that broke it with "
        f"`tpucases bisect`. To live with it, {_ACCEPT}."
    ),
    "skipped": f"Give the run what the case needs. If it is meant to be skipped here, {_ACCEPT}.",
    "error": "Mend what the message names, and run again. `tpucases doctor` inspects the environment.",
}


class Concern(NamedTuple):
    case: str
    check: Check
    expected: str
    happened: str
    seen: str
    to_do: str


def write_report(folder: Path, results: Results, cases: Sequence[Case], baseline: Baseline | None) -> None:
    """`cases` may hold more than those that ran: the page includes the ones that it names."""
    own = [*results.by_case(), *results.documented_only]
    about = with_those_named(own, {case.id: case for case in cases})
    context = {
        "run": results,
        "cases": about,
        "only_named": sorted(about.keys() - own),
        "summary": Summary.of(results.results),
        "evidence": evidence_in([results]),
        "untested": untested(results),
        "concerns": list(concerns(results, about, baseline)),
        "held": baseline is not None,
        "compared": " ".join(compared_with(results, baseline)),
    }
    write_atomically(
        {
            folder / "results.json": to_json(results),
            folder / "index.html": render("run.html", patterns=error_patterns(about.values()), **context),
            folder / "report.md": render("run.md", **context),
            folder / "junit.xml": junit_xml(results, grades(results, baseline)),
        }
    )


def concerns(results: Results, cases: Mapping[str, Case], baseline: Baseline | None) -> Iterator[Concern]:
    by_case = results.by_case()
    for (case, check), grade in grades(results, baseline).items():
        if grade.status == "failed":
            verdict, seen = by_case[case].verdict_and_seen(check)
            expected = _expected(cases[case], check, baseline.results.get(case) if baseline else None)
            yield Concern(case, check, expected, f"{_told(verdict)}.", seen, _WHAT_TO_DO[cast(Verdict, verdict)])


def compared_with(results: Results, baseline: Baseline | None) -> Iterator[str]:
    if baseline is None:
        yield "No baseline (a record of earlier verdicts) matches this environment, so this run was compared with none."
        yield "A failure that came or went would not be noticed. `--baseline DIR --accept` records one."
        return
    missing, total = unrecorded(results, baseline), len(results.results)
    differ = any(
        result.verdict_and_seen(check)[0] != baseline.results[result.case].verdict_and_seen(check)[0]
        for result in results.results
        for check in result.checks
        if result.case in baseline.results and not result.left_out(check)
    )
    yield f"{total - len(missing)} of this run's {total} cases were compared with the verdicts recorded in a baseline."
    yield f"{'Some verdicts differ' if differ else 'No verdict differs'} from the baseline {baseline.path.name}."
    if missing:
        yield f"Not compared, as it has no entry for them: {some(missing)}."
    if edited := edited_since(results, baseline):
        yield f"Changed since their verdicts were recorded there: {some(edited)}."
    if unrun := len(baseline.results.keys() - results.by_case().keys()):
        yield f"This run left out {unrun} of its {len(baseline.results)} cases."
    if str(baseline.environment) != str(results.environment):
        yield f"It was recorded on {baseline.environment}."


def _expected(case: Case, check: Check, recorded: Result | None) -> str:
    if recorded:
        return f"{_told(recorded.verdict_and_seen(check)[0])}, as in the baseline."
    if check == "fixed":
        return f"{_told('works')}."
    symptom = case.symptom
    shown = {
        "exception": f"raises {' or '.join(symptom.raises)}",
        "hang": "hangs",
        "crash": f"crashes with {symptom.signal}",
        "warning": "prints a warning",
        "memory": f"grows by more than {symptom.memory_limit_mb:g} MB",
        "wrong-value": "gives a wrong value",
    }[symptom.kind]
    matching = f", matching `{symptom.match}`" if symptom.match else ""
    return f"The broken code {shown}{matching}, or does not fail at all."


def _told(verdict: str) -> str:
    return f"`{verdict}`: {VERDICTS[cast(Verdict, verdict)].meaning}"


def junit_xml(results: Results, grades: Mapping[tuple[str, Check], Grade]) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(f"tpucases: {results.environment}"))
    by_case, counts = results.by_case(), Counter[str]()
    for (case, check), grade in grades.items():
        result = by_case[case]
        verdict, seen = result.verdict_and_seen(check)
        observation = result.observation(check)
        seconds = observation.seconds if observation else 0
        item = ElementTree.SubElement(suite, "testcase", classname=printable(case), name=check, time=str(seconds))
        properties = ElementTree.SubElement(item, "properties")
        for name, value in {"verdict": verdict, "evidence": result.evidence, "seen": seen}.items():
            ElementTree.SubElement(properties, "property", name=name, value=printable(value))
        if grade.status != "passed":
            tag = "skipped" if grade.status != "failed" else "error" if verdict == "error" else "failure"
            counts[tag] += 1
            detail = ElementTree.SubElement(item, tag, message=printable(grade.why))
            detail.text = printable(observation.traceback) if observation else None
    totals = {
        "tests": len(grades),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    suite.attrib.update({name: str(total) for name, total in totals.items()})
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
