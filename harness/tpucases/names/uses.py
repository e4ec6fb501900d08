"""Each place at which a program uses an imported name, with the full names that it may stand for."""

import ast
import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .guards import Guard, Guards
from .meanings import CALL, OTHER, Meaning, Meanings, extended, joined
from .parsing import Part
from .scopes import Binding, Reach, Scopes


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
    patched: set[str] = field(default_factory=set)  # the attributes that it gives a framework itself


def read_program(parts: Sequence[Part], follows: Callable[[str], bool]) -> Program:
    """`follows` tells whether a top-level package is of interest."""
    return _Reader(parts, follows).read()


class _Reader:
    def __init__(self, parts: Sequence[Part], follows: Callable[[str], bool]) -> None:
        self._tree = ast.Module([statement for part in parts for statement in part.tree.body], [])
        self._part_of = {statement: part for part in parts for statement in part.tree.body}
        self._lines = {part.cell: part.text.split("\n") for part in parts if not part.text.isascii()}
        self._follows, self._scopes = follows, Scopes(self._tree)
        self._guards = Guards(self._scopes, self._tree, lambda expression: bool(self._of(expression)))
        self._known: dict[object, Meanings | None] = {}
        self._later: dict[int, list[Meanings | None]] = {}
        self._stars = OTHER
        self._stars = joined(self._of_binding(star) or OTHER for star in self._scopes.stars)

    def read(self) -> Program:
        program = Program(stars=self._stars)
        for statement in self._scopes.imports:
            program.uses += self._imports(statement)
        for name in self._scopes.loads:
            if meanings := self._of(name):
                program.uses += self._uses(name, meanings, program.patched)
            elif name.id == "sys":
                program.patched.update(self._installed_module(name))
        program.exports = {name: self._of_reach(reach) or OTHER for name, reach in self._scopes.exports()}
        return program

    def _imports(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Use]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                parts = _parts(alias.name)
                meaning = Meaning(parts, len(parts))
            else:
                parts = _parts("." * statement.level + (statement.module or ""))
                meaning = Meaning(parts if alias.name == "*" else (*parts, alias.name), len(parts))
            if self._follows(parts[0]):
                part, always_runs = self._standing(statement)
                place, guard = self._place(alias, part), self._guards.of(statement)
                yield Use(frozenset([meaning]), place, guard, True, None, True, always_runs)

    def _uses(self, name: ast.Name, meanings: Meanings, patched: set[str]) -> Iterator[Use]:
        """That of the whole dotted name, and then that of a method of its result."""
        node: ast.AST = name
        is_new = any(meaning.by_star for meaning in meanings)
        while meanings:
            parent = self._scopes.parents[node]
            while isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Load):
                node, parent, is_new = parent, self._scopes.parents[parent], True
                meanings = extended(meanings, node.attr)
            patched.update(_assigned(node, parent))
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

    def _installed_module(self, name: ast.Name) -> Iterator[str]:
        """For `sys.modules["keras.engine"] = ...`."""
        match self._scopes.parents.get(self._scopes.parents[name]):
            case ast.Subscript(ast.Attribute(attr="modules"), ast.Constant(str(module)), ast.Store()):
                yield module.rpartition(".")[2]

    def _of(self, node: ast.AST) -> Meanings:
        return self._or_none(node) or OTHER

    def _or_none(self, node: ast.AST) -> Meanings | None:
        """None for the constant None, which only stands in until there is a value, as after an import that failed."""
        match node:
            case ast.Name() if node in self._scopes.loads:
                if node not in self._known:
                    self._known[node] = OTHER  # for a name that is defined by itself
                    self._known[node] = self._of_name(node)
                return self._known[node]
            case ast.Attribute(value, attribute):
                return extended(self._of(value), attribute)
            case ast.Call(function):
                return extended(self._of(function), CALL) or self._returned_by(function)
            case ast.IfExp(_, one, other):
                return _joined_but_none(self._under_guard(side, self._or_none(side)) for side in (one, other))
            case ast.Constant(None):
                return None
        return OTHER

    def _returned_by(self, name: ast.expr) -> Meanings:
        """For `model = build_model()`."""
        reach = self._scopes.reach(name) if isinstance(name, ast.Name) and name in self._scopes.loads else None
        function = reach.bindings[0].node if reach and len(reach.bindings) == 1 else None
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            return OTHER
        if function not in self._known:
            self._known[function] = OTHER
            ends = self._scopes.ends.get(function, ())
            values = (self._of(end.value) if isinstance(end, ast.Return) and end.value else OTHER for end in ends)
            self._known[function] = joined(values)
        return self._known[function] or OTHER

    def _of_name(self, name: ast.Name) -> Meanings | None:
        reach, outside = self._scopes.reach(name), self._scopes.from_outside.get(name.id)
        found = [self._of_reach(reach)] if reach else []
        if outside:
            found.append(self._of_reach(Reach(outside, 0, None)))
        if found:
            return _joined_but_none(found)
        stars = OTHER if hasattr(builtins, name.id) else self._stars
        return frozenset(star.extended(name.id)._replace(by_star=True) for star in stars)

    def _of_reach(self, reach: Reach) -> Meanings | None:
        bindings, first, last = reach
        if last is not None and last - first < 50:
            return _joined_but_none(map(self._of_binding, bindings[first:last]))
        if id(bindings) not in self._later:  # for each binding, all that it and those after it may mean
            later = self._later[id(bindings)] = [OTHER] * len(bindings)
            after = None
            for index in reversed(range(len(bindings))):
                after = later[index] = (
                    after if after == OTHER else _joined_but_none([self._of_binding(bindings[index]), after])
                )
        return self._later[id(bindings)][first]

    def _of_binding(self, binding: Binding) -> Meanings | None:
        if binding not in self._known:
            self._known[binding] = OTHER
            self._known[binding] = self._under_guard(binding.node, self._bound(*binding))
        return self._known[binding]

    def _bound(self, node: ast.AST, imported: str | None) -> Meanings | None:
        if imported:
            parts = _parts(imported)
            modules = len(parts) - (isinstance(node, ast.ImportFrom) and node.names[0].name != "*")
            return frozenset([Meaning(parts, modules)]) if self._follows(parts[0]) else OTHER
        match parent := self._scopes.parents.get(node):
            case ast.Assign(_, value) | ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(_, value):
                return self._or_none(value)
            case ast.Tuple(targets):
                match self._scopes.parents[parent]:
                    case ast.Assign(_, ast.Tuple(values)) if len(values) == len(targets) < 50:
                        return self._or_none(values[targets.index(node)])  # type: ignore[arg-type]
        return OTHER

    def _under_guard(self, node: ast.AST, meanings: Meanings | None) -> Meanings | None:
        if meanings and self._guards.of(node) & Guard.NAMES:
            return frozenset(meaning._replace(unguarded=0) for meaning in meanings)
        return meanings

    def _standing(self, node: ast.AST) -> tuple[Part, bool]:
        """Its cell, and whether any run that gets as far comes to it."""
        always_runs = True
        while (parent := self._scopes.parents[node]) is not self._tree:
            always_runs, node = always_runs and isinstance(parent, _ALWAYS_RUN), parent
        return self._part_of[node], always_runs  # type: ignore[index]

    def _place(self, node: ast.Name | ast.alias | ast.keyword, part: Part) -> Place:
        column = node.col_offset  # in bytes
        if line := "".join(self._lines.get(part.cell, [])[node.lineno - 1 : node.lineno]):
            column = len(line[:column].encode(errors="replace")[:column].decode(errors="ignore"))
        return Place(part.cell, node.lineno, column + 1)


_ALWAYS_RUN = (
    *(ast.Assign, ast.Expr, ast.With, ast.withitem, ast.ClassDef, ast.Call, ast.keyword, ast.Attribute),
    *(ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Subscript),
)


def _parts(name: str) -> tuple[str, ...]:
    rest = name.lstrip(".")
    return tuple(filter(None, [name[: len(name) - len(rest)], *rest.split(".")]))


def _joined_but_none(each: Iterable[Meanings | None]) -> Meanings | None:
    found = [meanings for meanings in each if meanings is not None]
    return None if not found else found[0] if len(found) == 1 else joined(found)


def _assigned(node: ast.AST, parent: ast.AST) -> Iterator[str]:
    match parent:
        case ast.Attribute(_, attribute, ast.Store()):
            yield attribute
        case ast.Call(ast.Name("setattr"), [target, ast.Constant(str(attribute)), _]) if target is node:
            yield attribute
