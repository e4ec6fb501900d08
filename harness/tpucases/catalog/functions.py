"""Find a case's checks in its file, and refuse one whose body a call would not run."""

import ast
import difflib
from collections.abc import Iterator

from ..base.cutting import names_read
from .case import CHECKS, Check
from .constants import CaseFileError


def check_functions(tree: ast.Module) -> dict[Check, ast.FunctionDef]:
    """`fixed`, and `broken` unless the case is a guard."""
    found = {check: function for check in CHECKS if (function := _function(tree, check))}
    if "fixed" not in found:
        raise CaseFileError(tree.body[-1].lineno if tree.body else 1, "the function fixed(rig) is missing.")
    if "broken" not in found:
        _require_no_lost_broken(tree)
    return found


def _function(tree: ast.Module, check: Check) -> ast.FunctionDef | None:
    for node in reversed(tree.body):
        if isinstance(node, ast.AsyncFunctionDef) and node.name == check:
            raise CaseFileError(node.lineno, f"{check} is async, so its body would never run. Use asyncio.run in it.")
        if isinstance(node, ast.FunctionDef) and node.name == check:
            if len(node.args.args) != 1:
                raise CaseFileError(node.lineno, f"{check} must take one argument: def {check}(rig):")
            for part in _own_nodes(node):
                if isinstance(part, ast.Yield | ast.YieldFrom):
                    raise CaseFileError(part.lineno, f"yield makes {check} a generator, so its body would never run.")
            return node
    return None


def _require_no_lost_broken(tree: ast.Module) -> None:
    """A slip in `broken` must not turn a case into a guard, which would pass without it."""
    used = names_read(tree)
    for node in _own_nodes(tree):
        match node:
            case ast.Name(id="broken") | ast.alias(name="broken", asname=None) | ast.alias(asname="broken"):
                lost = True
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                lost = name not in used and bool(difflib.get_close_matches(name.lower(), ["broken"], cutoff=0.7))
            case _:
                continue
        if lost:
            raise CaseFileError(node.lineno, "the function broken(rig) is missing. Did you mean `def broken(rig):`?")


def _own_nodes(scope: ast.Module | ast.FunctionDef) -> Iterator[ast.AST]:
    """Not those inside the functions and classes that it defines."""
    pending: list[ast.AST] = list(reversed(scope.body))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
