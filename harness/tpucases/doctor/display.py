"""What `doctor` found, as text."""

from collections.abc import Iterator

from ..base import printable
from .facts import Facts
from .problems import Problem


def as_text(facts: Facts, problems: list[Problem]) -> str:
    return printable("\n".join([*_described(facts), "", *_listed(problems), *_whose_pip(facts, problems)]))


def _described(facts: Facts) -> Iterator[str]:
    rows = {
        "Python": f"{facts.python} ({facts.interpreter})",
        "TPU chips": f"{len(facts.chips)} x {facts.chips[0]}" if facts.chips else "none",
        "GPUs": str(facts.gpus or "none"),
    }
    for module, found in facts.imports.items():
        kinds = [kind for kind, has in [("libtpu", found.libtpu), ("CUDA", found.cuda)] if has]
        version = f"{found.version}, with {' and '.join(kinds)}" if kinds else str(found.version)
        rows[module] = "does not import" if found.error else version
    if facts.made_by_tpucases and rows.get("tensorflow_addons") == "does not import":
        rows["tensorflow_addons"] += ", as expected here: it is installed for a case"
    rows["Packages"] = ", ".join(f"{name} {version}" for name, version in facts.packages.items()) or "none of interest"
    rows["Variables"] = " ".join(f"{name}={value}" for name, value in facts.variables.items()) or "none of interest"
    return (f"{name:<19}{text}" for name, text in rows.items())


def _whose_pip(facts: Facts, problems: list[Problem]) -> Iterator[str]:
    if facts.built_as and any("-m pip" in problem.command for problem in problems):
        yield "The pip commands are for an environment of your own. Here, --with adds or replaces a package."


def _listed(problems: list[Problem]) -> Iterator[str]:
    for problem in problems:
        yield f"{problem.case or 'No known case'}: {problem.problem}\n    {problem.command}\n"
    yield f"Problems: {len(problems)}. `tpucases show ID` explains a case." if problems else "No problems found."
