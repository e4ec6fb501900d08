"""Cut a piece out of a Python file: keep the statements that some names need, directly or not.

A caller splits its file into `Piece`s, `needed` picks among them, and `Text` gives or edits their source.
"""

import ast
import functools
import itertools
import symtable
import textwrap
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)

Edit = tuple[int, int, str]  # where it starts and ends, in bytes, and the text to put there


class Piece(NamedTuple):
    """A statement that is kept once one of the names that it `defines` is needed. One that defines none always is."""

    node: ast.stmt
    defines: Set[str]
    uses: Set[str]
    owner: str = ""  # a method's class, without which it is not kept
    text: str = ""


def needed(pieces: Sequence[Piece], names: Iterable[str]) -> list[Piece]:
    """The pieces that the names need, in their order."""
    wanted = set(names)
    while True:
        kept = [
            piece
            for piece in pieces
            if (not piece.defines or piece.defines & wanted) and (not piece.owner or piece.owner in wanted)
        ]
        grown = wanted.union(*(piece.uses for piece in kept))
        if grown == wanted:
            return kept
        wanted = grown


def names_defined(node: ast.stmt) -> set[str]:
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, IMPORTS):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}


def names_read(node: ast.AST) -> set[str]:
    """Every name that is read in it, in any scope."""
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def globals_read(node: ast.AST) -> set[str]:
    """The file's names that it uses. A function's own variables and parameters are not among them."""
    try:
        scopes = [symtable.symtable(ast.unparse(node), "piece", "exec")]
    except (SyntaxError, RecursionError):  # whoever runs the code reports that
        return names_read(node)
    for scope in scopes:
        scopes += scope.get_children()
    return {
        symbol.get_name()
        for scope in scopes
        for symbol in scope.get_symbols()
        if (symbol.is_global() if isinstance(scope, symtable.Function) else symbol.is_referenced())
    }


class Text:
    """A file's source, addressed by the nodes of its tree. Working on the text keeps comments and layout."""

    def __init__(self, source: str, path: str = "<unknown>") -> None:
        self.source, self.tree = source, ast.parse(source, path)
        self.data = source.encode()  # `ast` counts columns in bytes
        self._lines = self.data.splitlines(keepends=True)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """The parent of every node but the root."""
        nodes: list[ast.AST] = [self.tree]
        parents = {}
        for node in nodes:  # `ast.walk` would visit each node's children a second time
            for child in ast.iter_child_nodes(node):
                parents[child] = node
                nodes.append(child)
        return parents

    def span(self, node: ast.stmt | ast.expr | ast.arg) -> tuple[int, int]:
        """Where it starts and ends in `data`, with its decorators."""
        end = self._starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        if decorators := getattr(node, "decorator_list", None):
            return self.data.rindex(b"@", 0, self.span(decorators[0])[0]), end
        return self._starts[node.lineno - 1] + node.col_offset, end

    def lines_of(self, node: ast.stmt, before: ast.stmt | None = None) -> str:
        """Its whole lines, with the comment above it. They stop at `before`, which is a statement inside it."""
        end = self._lines_above(before) if before else node.end_lineno
        return b"".join(self._lines[self._lines_above(node) : end]).decode().rstrip()

    def body_of(self, function: ast.FunctionDef) -> str:
        """What follows its `def` line, without the indent."""
        lines = self._lines[function.lineno - 1 : function.end_lineno]
        if function.body[0].lineno == function.lineno:
            return lines[0][function.body[0].col_offset :].decode().rstrip("\n")
        return textwrap.dedent(b"".join(lines[1:]).decode().rstrip("\n"))

    def edited(self, edits: Iterable[Edit]) -> str:
        data = self.data
        for start, end, text in sorted(edits, reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return data.decode()

    def _lines_above(self, node: ast.stmt) -> int:
        count = self.data.count(b"\n", 0, self.span(node)[0])
        while count and self._lines[count - 1].startswith(b" " * node.col_offset + b"#"):
            count -= 1
        return count
