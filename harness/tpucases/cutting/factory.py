"""Cut a user's file down to what one of its functions needs, for `tpucases check train.py:build`.

The rest of the file may train for hours, or save a model over a real one. docs/check.md gives the rules.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from .pieces import DEFINITIONS, IMPORTS, Edit, Piece, Text, globals_read, names_defined, names_read, needed

_SETTING = re.compile(r"environ|putenv|sys\.path|\w\.config\.|set_\w*(policy|floatx|data_format|backend)|register")
_WORK = re.compile(
    r"(fit(?!_on_)|train|evaluate|predict|save|export|plot|write|apply|minimize|summary|run|unlink|rm|rename)\w*"
)
_CLAUSES = (ast.ExceptHandler, ast.match_case)
_ALWAYS = "<always>"  # imports and settings define this name, and every function needs it


def source_for(source: str, name: str) -> str:
    """The source with `pass` for each statement that the function does not need. Every line keeps its number."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the Python that runs the file gives its own
        text = Text(source.removeprefix("\ufeff"))
    imported = {one for node in ast.walk(text.tree) if isinstance(node, IMPORTS) for one in names_defined(node)}
    # Every import stays. Were a module needed, so would be each call of it, such as `os.remove`.
    pieces = [piece._replace(uses=piece.uses - imported) for piece in _pieces(text.tree, ()) if piece.defines]
    kept = {piece.node for piece in needed(pieces, [name, _ALWAYS])}
    return text.edited(_edits(text, text.tree, kept))


def _inside(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements directly in a file, or in the blocks of an `if`, `with`, `try`, `match` or loop."""
    for child in () if isinstance(node, DEFINITIONS) else ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, _CLAUSES):
            yield from _inside(child)


def _pieces(node: ast.AST, around: Sequence[ast.stmt]) -> Iterator[Piece]:
    for statement in _inside(node):
        if not any(_inside(statement)):
            defines, uses = _changed_by(statement), globals_read(statement)
            if not _fitted(statement):  # a file that is opened for writing must be written too
                defines |= {_name_of(block) for block in around if _opened_by(block) & uses}
        elif isinstance(statement, ast.While):  # it stays or goes whole, since any of its statements may end it
            defines = {one for piece in _pieces(statement, around) for one in piece.defines}
            uses = globals_read(statement)
        else:
            yield from _pieces(statement, [*around, statement])
            continue
        yield Piece(statement, defines, uses.union(map(_name_of, around), *map(_read_by_heading, around)))


def _name_of(block: ast.stmt) -> str:
    """A made-up name, which is needed once any statement in the block is."""
    return f"<block at line {block.lineno}>"


def _opened_by(block: ast.stmt) -> set[str]:
    items = block.items if isinstance(block, ast.With) else []
    return {one for item in items if item.optional_vars for one in _names_in(item.optional_vars)}


def _read_by_heading(block: ast.AST) -> set[str]:
    parts = [part for part in ast.iter_child_nodes(block) if not isinstance(part, ast.stmt)]
    return {one for part in parts for one in (_read_by_heading if isinstance(part, _CLAUSES) else names_read)(part)}


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that a statement makes or may change."""
    match statement:
        # A docstring stays, because nothing else may come before `from __future__`.
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return {_ALWAYS}
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {_ALWAYS if any(map(_is_setting, statement.decorator_list)) else statement.name}
        case ast.Expr(value=ast.Call(func=called)) if _is_setting(called):
            return {_ALWAYS}
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=method))):
            return set() if _WORK.fullmatch(method) else {owner}  # as `compile` and `add` change a model
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            return {one for target in targets for one in _changed_through(target)}
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            return _changed_through(target)
    return set()


def _changed_through(target: ast.expr) -> set[str]:
    return {_ALWAYS} if _is_setting(target) and not isinstance(target, ast.Name) else _names_in(target)


def _is_setting(node: ast.expr) -> bool:
    """Whether it names something that changes how Python or Keras behaves, such as `os.environ`."""
    words = []
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        words += [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.func if isinstance(node, ast.Call) else node.value
    return bool(_SETTING.search(".".join([getattr(node, "id", ""), *reversed(words)])))


def _names_in(node: ast.expr) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _fitted(statement: ast.stmt) -> tuple[ast.Call, ast.expr] | None:
    """If the statement's value is a call of `fit`: that call, and the object that it fits."""
    match getattr(statement, "value", None):
        case ast.Call(func=ast.Attribute(attr="fit" | "fit_generator", value=fitted)) as call:
            return call, fitted
    return None


def _edits(text: Text, node: ast.AST, kept: set[ast.stmt]) -> Iterator[Edit]:
    for statement in _inside(node):
        if kept.isdisjoint(ast.walk(statement)):
            start, end = text.span(statement)
            line_ends = "\n" * (len(text.data[start:end].splitlines()) - 1)
            shares_last_line = line_ends and text.data[end:].lstrip(b" \t").startswith(b";")
            yield start, end, f"({line_ends})" if shares_last_line else f"pass{line_ends}"
        elif statement not in kept:
            yield from _edits(text, statement, kept)
        elif fit := _fitted(statement):
            # `model = model.fit(...)` trains, but `scaler = scaler.fit(...)` is set-up. Only the object can tell.
            start, fitted = text.span(fit[0])[0], f"({ast.unparse(fit[1])})"
            yield start, start, f"{fitted} if hasattr({fitted}, 'train_step') else "
