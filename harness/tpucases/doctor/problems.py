"""From facts to problems, each with its case and the command that mends it; the shared rules; and the report's text."""

import importlib
import os
import shlex
from collections.abc import Iterator

import msgspec

from ..base import printable
from ..catalog import explaining
from .facts import Facts


class Problem(msgspec.Struct, frozen=True):
    case: str | None
    problem: str
    command: str


def pip(facts: Facts, *arguments: str) -> str:
    """A built environment has no pip, and any change to it would be undone: a rebuild is its only repair."""
    if facts.built_as and "--force-reinstall" in arguments:
        return shlex.join(["tpucases", "envs", "--remove", facts.built_as])
    return shlex.join(["python" if facts.built_as else facts.interpreter, "-m", "pip", *arguments])


def library_paths(facts: Facts) -> Iterator[Problem]:
    for name in ("TPU_LIBRARY_PATH", "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"):
        if facts.variables.get(name) and not os.path.exists(facts.variables[name]):
            case = explaining("wrong-libtpu", facts.framework).id
            yield Problem(case, f"{name} names a file that does not exist.", f"unset {name}")


def holders(facts: Facts) -> Iterator[Problem]:
    for holder in facts.holders:
        problem = (
            f"Process {holder.pid} ({holder.name}) holds {holder.file}. End it only if it is not a job that you want."
        )
        yield Problem(explaining("chip-held").id, problem, f"kill {holder.pid}")


def find_problems(facts: Facts) -> list[Problem]:
    """Each framework's rules are in the module of its name."""
    rules = importlib.import_module(f".{facts.framework}", __package__).RULES
    return [problem for rule in rules for problem in rule(facts)]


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
