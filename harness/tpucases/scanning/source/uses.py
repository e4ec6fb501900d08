"""Each place at which a program uses an imported name, with the full names that it may stand for."""

import ast
import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..full_names import CALL, OTHER, Meaning, Meanings, extended
from ..patches import patches
from .guards import Guard
from .parsing import Part
from .resolving import Resolver, parts_of


class Place(NamedTuple):
    cell: int | None
    line: int
    column: int


class Use(NamedTuple):
    meanings: Meanings
    place: Place
    guard: Guard
    is_new: bool  # False for an alias alone, whose own line has already asked for the name
    keywords: tuple[tuple[str, Place], ...] | None = None  # None if it is not called
    is_import: bool = False
    always_runs: bool = False


@dataclass
class Program:
    uses: list[Use] = field(default_factory=list)
    exports: dict[str, Meanings] = field(default_factory=dict)
    stars: Meanings = OTHER
    patches: set[Meanings] = field(default_factory=set)  # the names that it gives a framework itself


def read_program(
    parts: Sequence[Part], follows: Callable[[str], bool], is_flag: Callable[[tuple[str, ...]], bool]
) -> Program:
    """`Resolver` says what the two functions tell."""
    return _Reader(parts, follows, is_flag).read()


class _Reader:
    def __init__(
        self, parts: Sequence[Part], follows: Callable[[str], bool], is_flag: Callable[[tuple[str, ...]], bool]
    ) -> None:
        self._tree = ast.Module([statement for part in parts for statement in part.tree.body], [])
        self._part_of = {statement: part for part in parts for statement in part.tree.body}
        self._wide = {part.cell: _wide_bytes(part.text) for part in parts if not part.text.isascii()}
        self._follows, self._resolver = follows, Resolver(self._tree, follows, is_flag)
        self._scopes, self._guards = self._resolver.scopes, self._resolver.guards

    def read(self) -> Program:
        uses = [use for statement in self._scopes.imports for use in self._imports(statement)]
        for name in self._scopes.loads:
            if meanings := self._resolver.of(name):
                uses += self._uses(name, meanings)
        return Program(uses, self._resolver.exports(), self._resolver.stars, set(patches(self._resolver)))

    def _imports(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Use]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                parts = parts_of(alias.name)
                meaning = Meaning(parts, len(parts))
            else:
                parts = parts_of("." * statement.level + (statement.module or ""))
                meaning = Meaning(parts if alias.name == "*" else (*parts, alias.name), len(parts))
            if self._follows(parts[0]):
                part, always_runs = self._standing(statement)
                place, guard = self._place(alias, part), self._guards.of(statement)
                yield Use(frozenset([meaning]), place, guard, True, None, True, always_runs)

    def _uses(self, name: ast.Name, meanings: Meanings) -> Iterator[Use]:
        """That of the whole dotted name, and then that of a method of its result."""
        node: ast.AST = name
        is_new = any(meaning.by_star for meaning in meanings)
        while meanings:
            parent = self._scopes.parents[node]
            while isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Load):
                node, parent, is_new = parent, self._scopes.parents[parent], True
                meanings = extended(meanings, node.attr)
            call = parent if isinstance(parent, ast.Call) and parent.func is node else None
            is_base = isinstance(parent, ast.ClassDef) and node in parent.bases  # its instances will call it
            if meanings and (call or is_base or (is_new and not any(CALL in meaning.parts for meaning in meanings))):
                part, always_runs = self._standing(name)
                given = call.keywords if call else []
                keywords = (
                    tuple((one.arg, self._place(one, part)) for one in given if one.arg) if call or is_base else None
                )
                yield Use(
                    meanings, self._place(name, part), self._guards.of(name), is_new, keywords, False, always_runs
                )
            if not call or not isinstance(self._scopes.parents[call], ast.Attribute):
                return
            node, meanings = call, extended(meanings, CALL)

    def _standing(self, node: ast.AST) -> tuple[Part, bool]:
        """Its cell, and whether any run that gets as far comes to it."""
        always_runs = True
        while (parent := self._scopes.parents[node]) is not self._tree:
            always_runs, node = always_runs and isinstance(parent, _ALWAYS_RUN), parent
        return self._part_of[node], always_runs  # type: ignore[index]

    def _place(self, node: ast.Name | ast.alias | ast.keyword, part: Part) -> Place:
        wide = self._wide.get(part.cell, {}).get(node.lineno, ())
        return Place(part.cell, node.lineno, node.col_offset - bisect.bisect(wide, node.col_offset) + 1)


def _wide_bytes(text: str) -> dict[int, list[int]]:
    """By line, where a character's further bytes stand. Python counts columns in bytes, and editors in characters."""
    lines = enumerate(text.encode(errors="replace").split(b"\n"), 1)
    return {n: [at for at, byte in enumerate(line) if byte >> 6 == 0b10] for n, line in lines if not line.isascii()}


_ALWAYS_RUN = (
    *(ast.Assign, ast.Expr, ast.With, ast.withitem, ast.ClassDef, ast.Call, ast.keyword, ast.Attribute),
    *(ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Subscript),
)
