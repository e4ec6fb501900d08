"""What each expression of a program stands for, through its imports and aliases."""

import ast
import builtins
from collections.abc import Callable, Iterable

from ..full_names import CALL, OTHER, Meaning, Meanings, extended, joined
from .guards import Guard, Guards
from .scopes import Binding, Reach, Scopes


class Resolver:
    """`follows` tells whether a top-level package is of interest, and `is_flag` whether a full name is a flag."""

    def __init__(
        self, tree: ast.Module, follows: Callable[[str], bool], is_flag: Callable[[tuple[str, ...]], bool]
    ) -> None:
        self._follows, self.scopes = follows, Scopes(tree)
        self.guards = Guards(
            self.scopes, lambda node: bool(self.of(node)), lambda node: any(is_flag(one.parts) for one in self.of(node))
        )
        self._known: dict[object, Meanings | None] = {}
        self._later: dict[int, list[Meanings | None]] = {}
        self.stars = OTHER
        self.stars = joined(self._of_binding(star) or OTHER for star in self.scopes.stars)

    def exports(self) -> dict[str, Meanings]:
        return {name: self._of_reach(reach) or OTHER for name, reach in self.scopes.exports()}

    def flags(self) -> set[str]:
        return {name for name, reach in self.scopes.exports() if self.guards.is_flag(reach.bindings)}

    def of(self, node: ast.AST) -> Meanings:
        return self._or_none(node) or OTHER

    def _or_none(self, node: ast.AST) -> Meanings | None:
        """None for the constant None, which only holds the place of a value, as after an import that failed."""
        match node:
            case ast.Name() if node in self.scopes.loads:
                if node not in self._known:
                    self._known[node] = OTHER  # for a name that is defined by itself
                    self._known[node] = self._of_name(node)
                return self._known[node]
            case ast.Attribute(value, attribute):
                return extended(self.of(value), attribute)
            case ast.Call(function):
                return extended(self.of(function), CALL) or self._returned_by(function)
            case ast.IfExp(_, one, other):
                return _joined_but_none(self._under_guard(side, self._or_none(side)) for side in (one, other))
            case ast.Constant(None):
                return None
        return OTHER

    def _returned_by(self, name: ast.expr) -> Meanings:
        """For `model = build_model()`."""
        reach = self.scopes.reach(name) if isinstance(name, ast.Name) and name in self.scopes.loads else None
        function = reach.bindings[0].node if reach and len(reach.bindings) == 1 else None
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            return OTHER
        if function not in self._known:
            self._known[function] = OTHER
            ends = self.scopes.ends.get(function, ())
            values = (self.of(end.value) if isinstance(end, ast.Return) and end.value else OTHER for end in ends)
            self._known[function] = joined(values)
        return self._known[function] or OTHER

    def _of_name(self, name: ast.Name) -> Meanings | None:
        reach, outside = self.scopes.reach(name), self.scopes.from_outside.get(name.id)
        found = [self._of_reach(reach)] if reach else []
        if reach and found[0] and self.scopes.may_be_rebound(name, reach):
            found = [self._of_reach(reach._replace(last=None))]
        if outside:
            found.append(self._of_reach(Reach(outside, 0, None)))
        if found:
            return _joined_but_none(found)
        stars = OTHER if hasattr(builtins, name.id) else self.stars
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
            parts = parts_of(imported)
            modules = len(parts) - (isinstance(node, ast.ImportFrom) and node.names[0].name != "*")
            return frozenset([Meaning(parts, modules)]) if self._follows(parts[0]) else OTHER
        match parent := self.scopes.parents.get(node):
            case ast.Assign(_, value) | ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(_, value):
                return self._or_none(value)
            case ast.Tuple(targets):
                match self.scopes.parents[parent]:
                    case ast.Assign(_, ast.Tuple(values)) if len(values) == len(targets) < 50:
                        return self._or_none(values[targets.index(node)])  # type: ignore[arg-type]
        return OTHER

    def _under_guard(self, node: ast.AST, meanings: Meanings | None) -> Meanings | None:
        if meanings and self.guards.of(node) & Guard.NAMES:
            return frozenset(meaning._replace(unguarded=0) for meaning in meanings)
        return meanings


def parts_of(name: str) -> tuple[str, ...]:
    rest = name.lstrip(".")
    return tuple(filter(None, [name[: len(name) - len(rest)], *rest.split(".")]))


def _joined_but_none(each: Iterable[Meanings | None]) -> Meanings | None:
    found = [meanings for meanings in each if meanings is not None]
    return None if not found else found[0] if len(found) == 1 else joined(found)
