"""A comparison, of cases or of a script, as text."""

from typing import TYPE_CHECKING

from ..base import printable
from ..records import EVIDENCE
from ..records.changes import Comparison

if TYPE_CHECKING:
    from .scripts import ScriptComparison


def as_text(comparison: "Comparison | ScriptComparison") -> str:
    lines = [f"Old: {comparison.old}", f"New: {comparison.new}"]
    lines += [f"{name}: {EVIDENCE[name]}." for name in _virtual_tpus(comparison)]
    for change in comparison.changes:
        lines += ["", f"{'WORSE  ' if change.worse else ''}{change.case}: {change.description}"]
        lines += [f"    {when} {text}" for when, text in [("before:", change.old), ("after: ", change.new)] if text]
    return printable("\n".join([*lines, "", str(comparison), ""]))


def as_markdown(comparison: "Comparison | ScriptComparison") -> str:
    from ..report.rendering import render  # Jinja is slow to import

    return render("comparison.md", comparison=comparison, virtual_tpus=_virtual_tpus(comparison))


def _virtual_tpus(comparison: "Comparison | ScriptComparison") -> list[str]:
    return [name for name in ("virtual-tpu", "tpu-trace") if name in (comparison.old.evidence, comparison.new.evidence)]
