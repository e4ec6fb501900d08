"""The order of a round: imports that can be pointed elsewhere, each other use, and then the imports left unused."""

import ast
import contextlib

from ..source.uses import Site
from .draft import Draft
from .edits import Edit, UnsafeError
from .imports import Statement
from .plans import Plan
from .redirecting import Redirections
from .spelling import Speller
from .unused import Deletions


def rewrite(draft: Draft) -> None:
    imports: dict[Statement, list[Site]] = {}
    for site in draft.reader.sites:
        if isinstance(site.start, (ast.Import, ast.ImportFrom)):
            imports.setdefault(site.start, []).append(site)
    redirections, speller = Redirections(draft), Speller(draft)
    deletions = Deletions(draft, speller.preceded)
    others = {statement: sites for statement, sites in imports.items() if not redirections.make(statement, sites)}
    for site in draft.reader.sites:
        for plan in () if site.use.is_import else draft.plans(site):
            if not (plan.new and site.start in redirections.settled):
                with contextlib.suppress(UnsafeError):
                    _rewrite_use(draft, site, plan, speller, deletions)
    for statement, sites in others.items():
        deletions.make(statement, sites)


def _rewrite_use(draft: Draft, site: Site, plan: Plan, speller: Speller, deletions: Deletions) -> None:
    code, node, edits = draft.code_at(site), site.node, draft.argument_edits(site, plan)
    added: list[Edit] = []
    word = own_word = getattr(site.start, "id", "")
    if plan.new and isinstance(node, ast.expr):
        text, added = speller.spell(site, plan)
        edits.append(code.rename(code.start(node), code.end(node), _dotted(node), text))
        word = text.partition(".")[0]
    elif isinstance(node, ast.FunctionDef):  # its callers need no change, wherever they are
        indent, end = code.indent_before(code.start(node)), code.starts[node.end_lineno or 0] - 1
        edits.append(code.insert(end, f"\n\n{indent}{plan.rewrite.to} = {node.name}"))
        if indent is None:
            raise UnsafeError
    elif isinstance(node, ast.Constant):  # in `hasattr`
        edits.append(code.rename(code.start(node) + 1, code.end(node) - 1, str(node.value), plan.rewrite.to))
    elif plan.lack.kind in ("method", "attribute") and isinstance(node, ast.Attribute):
        if plan.lack.kind == "attribute" and getattr(draft.scopes.parents[node], "func", None) is node:
            raise UnsafeError  # it was a schedule, and is now that schedule's value
        edits.append(code.rename((end := code.end(node)) - len(node.attr), end, node.attr, plan.rewrite.to))
    draft.accept([*added, *edits], [draft.mended_by(plan, site)])
    speller.keep(added)
    if word != own_word:
        deletions.freed.add(site.start)


def _dotted(node: ast.AST) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")
