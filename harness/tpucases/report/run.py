"""The compatibility report of one run: four files."""

from collections.abc import Sequence
from pathlib import Path

from ..base.files import write_atomically
from ..catalog import Case
from ..records import Results, to_json
from ..records.baselines import Baseline
from ..running.grading import standings, untested
from .attention import compared_with, concerns
from .junit import junit_xml
from .lookup import error_patterns, with_those_named
from .rendering import render
from .summary import Summary, evidence_in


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
            folder / "junit.xml": junit_xml(results, standings(results, baseline)),
        }
    )
