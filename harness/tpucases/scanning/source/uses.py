"""What a program does with its imports: where it uses a name, which names it assigns, and which Keras it chooses."""

import ast
import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..full_names import CALL, Meaning, Meanings, extended
from .guards import Guard
from .parsing import Part
from .resolving import Resolver, parts_of

_ALWAYS_RUN = (
    *(ast.Assign, ast.Expr, ast.With, ast.withitem, ast.ClassDef, ast.Call, ast.keyword, ast.Attribute),
    *(ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Subscript),
)
ANY = "*"  # the last part of a name that is made at run time
_SETTING = re.compile(r""" *(\w+)[= ] *["']?(\w*)""")  # what follows %env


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


class Program(NamedTuple):
    """What is kept of a script or a notebook once its tree is gone."""

    uses: list[Use]
    exports: dict[str, Meanings]
    stars: Meanings
    patches: set[Meanings]  # the names that it gives a framework itself


class ProgramReader:
    """`Resolver` says what `follows` and `is_flag` tell."""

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
        return Program(uses, self._resolver.exports(), self._resolver.stars, set(_patches(self._resolver)))

    def _imports(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Use]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                parts = parts_of(alias.name)
                meaning = Meaning(parts, len(parts))
            else:
                parts = parts_of("." * statement.level + (statement.module or ""))
                meaning = Meaning(parts if alias.name == "*" else (*parts, alias.name), len(parts))
            if self._follows(parts[0]):
                part, always_runs = self._context(statement)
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
                part, always_runs = self._context(name)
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

    def _context(self, node: ast.AST) -> tuple[Part, bool]:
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


def _patches(resolver: Resolver) -> Iterator[Meanings]:
    scopes = resolver.scopes
    for attribute, stores in scopes.stores.items():
        yield from (extended(resolver.of(store.node.value), attribute) for store in stores)  # type: ignore[attr-defined]
    for name in scopes.loads:
        parent = scopes.parents[name]
        if name.id == "setattr" and isinstance(parent, ast.Call) and len(parent.args) == 3:
            yield extended(resolver.of(parent.args[0]), _text(parent.args[1]) or ANY)
        elif name.id == "sys":
            match scopes.parents.get(parent):
                case ast.Subscript(ast.Attribute(attr="modules"), ast.Constant(str(module)), ast.Store()):
                    yield frozenset([Meaning(tuple(module.split(".")))])
        elif isinstance(parent, ast.Attribute) and parent.attr == "__dict__":
            yield extended(resolver.of(name), ANY)


def settings(part: Part) -> Iterator[tuple[str, str]]:
    """Each value that it gives a variable such as KERAS_BACKEND. One that is computed is ANY."""
    if "KERAS" not in part.text and "set_backend" not in part.text:
        return
    for node in ast.walk(part.tree):
        match node:
            case ast.Assign([ast.Subscript(_, key)], value) | ast.Call(
                ast.Attribute(attr="setdefault" | "putenv"), [key, value]
            ):
                yield _text(key), _text(value) or ANY
            case ast.Call(ast.Attribute(attr="set_backend"), [value]):
                yield "KERAS_BACKEND", _text(value)
            case ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("env" | "set_env"), line]):
                yield from _SETTING.findall(_text(line))[:1]
            case ast.Dict(keys, values):
                yield from ((_text(one), _text(given) or ANY) for one, given in zip(keys, values, strict=True))
            case ast.keyword(str(word), value):
                yield word, _text(value) or ANY


def _text(node: ast.AST | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""
