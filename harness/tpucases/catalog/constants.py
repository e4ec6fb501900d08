"""The constants that a case file may declare, and what each must hold."""

import ast
import difflib
import re
import signal
from typing import Annotated, Any

import msgspec

from ..cutting.pieces import names_read
from .case import ANY_FRAMEWORK, FRAMEWORK_TITLES, NAMED_NEEDS, WORDING_MARKS, Sign, Stage, SymptomKind

_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]

# By name: the type, and an example for the error message.
KNOWN: dict[str, tuple[Any, str]] = {
    "FRAMEWORK": (str, '"jax"'),
    "SOURCES": (list[str], '["https://example.org/report"]'),
    "RAISES": (list[str], '["InvalidArgumentError"]'),
    "MATCH": (str, 'r"part of the message"'),
    "TIMEOUT": (_Positive, "60"),
    "SYMPTOM": (SymptomKind, '"hang", "crash", "warning", "memory" or "wrong-value"'),
    "SIGNAL": (str, '"SIGABRT"'),
    "MEMORY_LIMIT_MB": (_Positive, "200"),
    "NEEDS": (list[str], '["tensorflow-addons"]'),
    "ENV": (dict[str, str], '{"GRPC_FAIL_FAST": "true"}'),
    "WORDINGS": (list[str], '[r"another wording"]'),
    "STAGES": (list[Stage], '["compile", "run"]'),
    "RELATED": (list[str], '["context_id"]'),
    "SIGNS": (list[Sign], '["wrong-libtpu"]'),
    "AFFECTS": (list[str], '["keras>=3.5,<3.8"]'),
    "WITH_COMPILER": (bool, "True"),
    "DOCUMENTED_ONLY": (bool, "True"),
}
# A user's case may have a constant of its own under one of these names.
_OF_THE_CATALOGUE = ("FRAMEWORK", "SIGNS", "AFFECTS", "STAGES")

# Real packages whose names are near those of a need, or of each other.
_PACKAGES = (
    "keras", "tf-keras", "tensorflow", "tensorflow-addons", "tensorflow-estimator", "tensorflow-tpu", "tensorflow-cpu",
    "tensorflow-gpu", "networkx", "jaxlib", "libtpu", "numpy", "protobuf",
)  # fmt: skip


class CaseFileError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def read_constants(tree: ast.Module) -> dict[str, Any]:
    used = names_read(tree)
    constants = {}
    for node in tree.body:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if not isinstance(target, ast.Name):
            continue
        if target.id in KNOWN and not (target.id in _OF_THE_CATALOGUE and target.id in used):
            constants[target.id] = _value(target.id, node.value)
        elif target.id not in used:
            # A case's own constant, such as BATCH, is used somewhere. One that is not may be a slip for ours.
            for meant in difflib.get_close_matches(target.id.upper(), KNOWN, n=1, cutoff=0.7):
                raise CaseFileError(node.lineno, f"unknown constant {target.id}. Did you mean {meant}?")
    return constants


def _value(name: str, node: ast.expr) -> Any:
    kind, example = KNOWN[name]
    try:
        value = msgspec.convert(ast.literal_eval(node), kind)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise CaseFileError(node.lineno, f"{name} must be a literal such as {example}.") from error
    if problem := _problem(name, value):
        raise CaseFileError(node.lineno, problem)
    return value


def _problem(name: str, value: Any) -> str | None:
    if name in ("MATCH", "RAISES") and not value:
        return f"{name} is empty. It must say which failure counts."
    if name == "FRAMEWORK" and value not in (*FRAMEWORK_TITLES, ANY_FRAMEWORK):
        return f"FRAMEWORK {value!r} is not one of {', '.join(FRAMEWORK_TITLES)}."
    if name == "SIGNAL" and value not in signal.Signals.__members__:
        return f"SIGNAL {value!r} is not the name of a signal, such as SIGABRT."
    if name in ("MATCH", "WORDINGS"):
        try:
            for pattern in [value] if name == "MATCH" else value:
                re.compile(pattern)
        except re.error as error:
            return f"{name} is not a valid regular expression: {error}."
    if name in ("NEEDS", "AFFECTS"):
        return next(filter(None, (_need_problem(need) or _mistyped_need(need) for need in value)), None)
    if name == "WORDINGS":
        return next(filter(None, map(_mistyped_mark, value)), None)
    return None


def _mistyped_mark(wording: str) -> str | None:
    """A comment of several words is only a comment."""
    for opening, marks in re.findall(r"(\(\??#)([\w\s,;-]*)\)", wording):
        for mark in map(str.strip, marks.split(",")):
            if mark in WORDING_MARKS and opening == "(?#":
                continue
            anything = opening == "(?#" and len(mark.split()) == 1
            for meant in difflib.get_close_matches(mark.lower(), WORDING_MARKS, n=1, cutoff=0 if anything else 0.6):
                known = ", ".join(WORDING_MARKS)
                return f"WORDINGS has the mark {opening}{marks}). Did you mean (?#{meant})? The marks are {known}."
    return None


def _mistyped_need(need: str) -> str | None:
    """It would be taken for a package that is not installed, and skip the case for ever."""
    name = re.sub(r"[_.]", "-", re.split(r"[^\w.-]", need)[0].lower())
    if need in NAMED_NEEDS or name in _PACKAGES or need.endswith(">=0"):
        return None
    near = [
        *(known for known in NAMED_NEEDS if sorted(known) == sorted(name)),
        *difflib.get_close_matches(name, NAMED_NEEDS, cutoff=0.8),
        *difflib.get_close_matches(name, _PACKAGES, cutoff=0.9),
    ]
    if not near:
        return None
    return f"there is no need {need!r}. Did you mean {near[0]!r}? For a package of that name, write '{name}>=0'."


def _need_problem(need: str) -> str | None:
    if re.fullmatch(r"[A-Za-z0-9][\w.-]*", need):  # the usual need, which spares `explain` the import below
        return None
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        Requirement(need)
    except InvalidRequirement:
        return f"NEEDS holds {need!r}, which is neither hardware nor a requirement such as 'keras>=3'."
    return None
