"""What tells whether a recorded verdict is still about the same case."""

import ast
import functools
import hashlib
from collections.abc import Iterator

from ..cutting.pieces import names_read
from .case import Case

# These say what a case is about, or where it runs. None of them changes what its checks do, or what counts as failing.
ABOUT = {"SOURCES", "WORDINGS", "STAGES", "RELATED", "SIGNS", "AFFECTS"}
_DESCRIPTIVE = {*ABOUT, "NEEDS", "WITH_COMPILER"}


def digest_of(case: Case) -> str:
    """Of its code, its symptom and the files that it imports. Prose, comments, layout and wordings play no part."""
    parts = [_of_source(case.source), *(f"{name} {_of_source(text)}" for name, text in case.imported.items())]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


@functools.lru_cache(maxsize=1024)
def _of_source(source: str) -> str:
    tree = ast.parse(source)
    left_out = _DESCRIPTIVE - names_read(tree)
    tree.body = [node for node in tree.body if constant_name(node) not in left_out]
    return hashlib.sha256(ascii(list(_described(tree))).encode()).hexdigest()


def constant_name(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _described(tree: ast.AST) -> Iterator[object]:
    """Not `ast.dump`, whose text differs from one Python to the next: newer ones have more fields, left empty."""
    pending: list[object] = [tree]
    while pending:
        match item := pending.pop():
            case ast.Constant(value):
                yield "Constant", value
            case ast.AST():
                fields = {name: value for name, value in sorted(ast.iter_fields(item)) if value not in (None, [])}
                yield type(item).__name__, *fields
                pending += fields.values()
            case list():
                code = [one for one in item if not _is_prose(one)]
                yield len(code)
                pending += code
            case _:
                yield item


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
