"""Edit an import statement: delete some of its names, and point others at their new homes."""

import ast
import re
from collections.abc import Mapping

from .edits import Code, Edit, Listing, UnsafeError
from .plans import Parts

Statement = ast.Import | ast.ImportFrom


def import_edits(statement: Statement, homes: Mapping[ast.alias, Parts], code: Code, is_needed: bool) -> list[Edit]:
    """A name whose home is empty is deleted. `is_needed` tells whether the statement's block needs it to be there."""
    staying = [alias for alias in statement.names if alias not in homes]
    moving = {alias: home for alias, home in homes.items() if home}
    if not staying and not moving:
        return _deleted(statement, code, is_needed)
    edits, elsewhere = [], {}
    module = None if staying else next(iter(moving.values()))[:-1]  # the statement's own, from now on
    for alias, home in moving.items():
        if isinstance(statement, ast.Import) and len(statement.names) == 1 and len(home) > 1:
            return [Edit(code, code.start(statement), code.end(statement), _from(home[:-1], [_bound_as(alias, home)]))]
        if isinstance(statement, ast.Import) and len(home) == 1:  # `import a.b` only served to bind `a`
            edits.append(Edit(code, code.start(alias), code.end(alias), home[0]))
        elif isinstance(statement, ast.Import) or home[:-1] != module:
            elsewhere[alias] = home
        elif home[-1] != alias.name:
            edits.append(code.rename(code.start(alias), code.end(alias), _compact(alias), _bound_as(alias, home)))
    if isinstance(statement, ast.ImportFrom) and module:
        old = re.compile(r"from[\s\\]+([\w.\s\\]+?)[\s\\]+import\b").match(code.text, code.start(statement))
        if not old:
            raise UnsafeError
        edits.append(code.rename(*old.span(1), statement.module or "", ".".join(module)))
    by_module: dict[Parts, list[str]] = {}
    for alias, home in elsewhere.items():
        by_module.setdefault(home[:-1], []).append(_bound_as(alias, home))
    edits += [statement_before(statement, _from(*one), code) for one in by_module.items()]
    gone = [alias for alias, home in homes.items() if not home or alias in elsewhere]
    if len(gone) == len(statement.names):
        return [*edits, *_deleted(statement, code, False)]
    listing = Listing(code, statement)
    return [*edits, *listing.without([item for item in listing.items if item.node in gone])]


def statement_before(statement: ast.stmt, text: str, code: Code) -> Edit:
    start = code.start(statement)
    indent = code.indent_before(start)
    return code.insert(start, f"{text}; ") if indent is None else code.insert(start - len(indent), f"{indent}{text}\n")


def _from(module: Parts, names: list[str]) -> str:
    return f"from {'.'.join(module)} import {', '.join(names)}"


def _bound_as(alias: ast.alias, home: Parts) -> str:
    word = alias.asname or alias.name
    return word if word == home[-1] else f"{home[-1]} as {word}"


def _compact(alias: ast.alias) -> str:
    return f"{alias.name}as{alias.asname}" if alias.asname else alias.name


def _deleted(statement: Statement, code: Code, is_needed: bool) -> list[Edit]:
    """Its comments stay."""
    start, end = code.start(statement), code.end(statement)
    indent, after = code.indent_before(start), re.compile(r"[ \t]*(;?)").match(code.text, end)
    comments = [text for _, text in code.comments(start, end)]
    is_joined = code.text[max(start - len(indent or "") - 2, 0) : start].startswith("\\\n")
    if comments:
        margin = re.match(r"[ \t]*", code.lines[code.line_at(start)])[0]  # type: ignore[index]
        if indent is None or is_joined or (after and after[1]):
            raise UnsafeError
        return [Edit(code, start, end, f"\n{margin}".join([*comments, *["pass"] * is_needed]))]
    if is_needed or indent is None or is_joined:
        return [Edit(code, start, end, "pass")]
    return [code.delete(start, after.end() if after else end)]
