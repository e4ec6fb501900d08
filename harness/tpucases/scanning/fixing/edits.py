"""Changes to the text of a script or a cell, by the places of its syntax tree's nodes."""

import ast
import bisect
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import tokenize_rt

from ..source.parsing import Part

_SPACES = re.compile(r"[ \t]*")
_LAYOUT = re.compile(r"[\s\\]+")
_NOT_CODE = {*tokenize_rt.NON_CODING_TOKENS, "NEWLINE", "ENDMARKER", "INDENT", "DEDENT"}
Node = ast.expr | ast.stmt | ast.keyword | ast.alias


class UnsafeError(Exception):
    """There is no one safe way to rewrite this use, so it is left to a person."""


class Edit(NamedTuple):
    code: "Code"
    start: int
    end: int
    text: str


class Item(NamedTuple):
    """An argument, or a name of an import statement, with any brackets of its own."""

    node: Node
    start: int
    end: int
    comma: int | None


class Code:
    """The text that was parsed. Offsets count its characters."""

    def __init__(self, part: Part) -> None:
        self.cell, self.text, self._column = part.cell, part.code, part.column
        self.lines = part.code.split("\n")
        self.starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def of(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def line_at(self, offset: int) -> int:
        """From 0."""
        return bisect.bisect(self.starts, offset) - 1

    def indent_before(self, offset: int) -> str | None:
        """None if other code comes first in that line."""
        before = self.text[self.starts[self.line_at(offset)] : offset]
        return None if before.strip() else before

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self, offset, offset, text)

    def rename(self, start: int, end: int, old: str, new: str) -> Edit:
        """Before Python 3.12 the places inside an f-string may be wrong, so what stands there is checked."""
        if (found := self.text[start:end]) != old and _LAYOUT.sub("", found) != old:
            raise UnsafeError
        return Edit(self, start, end, new)

    def delete(self, start: int, end: int) -> Edit:
        """With the spaces after it, and with its lines if it has them to itself."""
        end = _SPACES.match(self.text, end).end()  # type: ignore[union-attr]
        indent = self.indent_before(start)
        if indent is not None and self.text[end : end + 1] in ("\n", ""):
            start, end = start - len(indent), min(end + 1, len(self.text))
        return Edit(self, start, end, "")

    def comments(self, start: int, end: int) -> list[tuple[int, str]]:
        """In a piece of code whose brackets are balanced."""
        if "#" not in self.text[start:end]:
            return []
        return [(at, token.src) for at, token in self._tokens(start, end) if token.name == "COMMENT"]

    def _tokens(self, start: int, end: int) -> Iterator[tuple[int, tokenize_rt.Token]]:
        for token in tokenize_rt.src_to_tokens(self.text[start:end]):
            yield start, token
            start += len(token.src)

    def _offset(self, line: int, column: int) -> int:
        if not 0 < line <= len(self.lines):
            raise UnsafeError
        return self.starts[line - 1] + self._column(line, column)


class Listing:
    """The items between commas, of a call or of an import statement."""

    def __init__(self, code: Code, node: ast.Call | ast.Import | ast.ImportFrom) -> None:
        nodes: list[Node] = [*node.args, *node.keywords] if isinstance(node, ast.Call) else [*node.names]
        start, end = code.end(node.func) if isinstance(node, ast.Call) else code.start(node), code.end(node)
        if isinstance(node, ast.Call) and not code.text[start:end].lstrip(" ").startswith("("):
            raise UnsafeError
        tokens = list(code._tokens(start, end))
        self._code, self._comments = code, [at for at, token in tokens if token.name == "COMMENT"]
        spans = [(at, at + len(token.src)) for at, token in tokens if token.name not in _NOT_CODE]
        commas = [index for index, (at, _) in enumerate(spans) if code.text[at] == ","]
        last = len(spans) - (code.text[end - 1] == ")")
        first = 1 if isinstance(node, ast.Call) else bisect.bisect(spans, (code.start(nodes[0]),))
        self.opening = spans[first - 1][1]
        self.items: list[Item] = []
        for one in sorted(nodes, key=code.start):
            after = bisect.bisect(commas, code.end(one) - 1, key=lambda index: spans[index][0])
            comma = commas[after] if after < len(commas) else last
            if comma < first + 1:  # a generator, whose brackets are the call's
                raise UnsafeError
            self.items.append(
                Item(one, spans[first][0], spans[comma - 1][1], spans[comma][0] if comma < last else None)
            )
            first = comma + 1

    def without(self, gone: Collection[Item]) -> list[Edit]:
        """Comments stay."""
        edits, items = [], [*self.items]
        ending = list(itertools.takewhile(gone.__contains__, reversed(items)))
        if 0 < len(ending) < len(items) and ending[0].comma is None:
            start, end = items[-len(ending) - 1].end, ending[0].end
            if not self._has_comment(start, end):
                edits, items = [Edit(self._code, start, end, "")], items[: -len(ending)]
        for item in filter(gone.__contains__, items):
            end = item.end if item.comma is None else item.comma + 1
            if self._has_comment(item.start, end):
                raise UnsafeError
            edits.append(self._code.delete(item.start, end))
        return edits

    def _has_comment(self, start: int, end: int) -> bool:
        return bisect.bisect(self._comments, start) != bisect.bisect(self._comments, end - 1)


class Edits:
    """Those of one round. What would overlap an earlier change waits for the next."""

    def __init__(self) -> None:
        self.by_code: dict[Code, list[Edit]] = {}
        self._taken: dict[Code, bytearray] = {}  # two for each character: the gap before it, and itself

    def add(self, edits: Sequence[Edit]) -> None:
        """All or none."""
        for code, start, end, _ in edits:
            if code not in self._taken:
                self._taken[code] = bytearray(2 * len(code.text) + 1)
            taken = self._taken[code]
            if taken[2 * start] == _REPLACED if start == end else any(taken[2 * start + 1 : 2 * end]):
                raise UnsafeError
        for edit in edits:
            code, start, end, _ = edit
            if start == end:
                self._taken[code][2 * start] = _INSERTED
            else:
                self._taken[code][2 * start + 1 : 2 * end] = bytes([_REPLACED]) * (2 * (end - start) - 1)
            self.by_code.setdefault(code, []).append(edit)


_INSERTED, _REPLACED = 1, 2
