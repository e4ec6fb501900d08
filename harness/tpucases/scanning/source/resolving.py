"""What each expression of a program stands for, through its imports and aliases."""

import ast
import builtins
import functools
import re
from collections.abc import Callable, Iterable

from ..full_names import CALL, EACH, OTHER, Meaning, Meanings, extended, instances, joined, plain_names
from .definitions import Definitions
from .guards import Guard, Guards
from .modules import PACKAGES
from .scopes import Binding, Reach, Scopes

# An annotation may name a base class, whose subclasses have more. These have lost only what all their subclasses have.
_TRUSTED_ANNOTATION = re.compile(r"Model|Sequential|\w*Strategy|Optimizer|Metric")
_DEEPEST = 30  # through how many functions and attributes an object is followed
_MOST = 50  # of the items of a tuple


class Resolver:
    """`follows` tells whether a top-level package is of interest, and `is_flag` whether a full name is a flag."""

    def __init__(
        self, tree: ast.Module, follows: Callable[[str], bool], is_flag: Callable[[tuple[str, ...]], bool]
    ) -> None:
        self._follows, self.scopes = follows, Scopes(tree)
        self._has_own_modules = functools.cache(self._find_own_modules)
        self.guards = Guards(self.scopes, lambda node: bool(self.of(node)), self._is_others_flag, self._has_own_modules)
        self._is_flag = is_flag
        self.definitions, self._depth = Definitions(self.scopes), 0
        self._known: dict[object, Meanings | None] = {}
        self._later: dict[int, list[Meanings | None]] = {}
        self._constants: dict[str, Meanings] = {}
        self.stars = OTHER
        self.stars = joined(self._of_binding(star) or OTHER for star in self.scopes.stars)
        self._constants = self._find_constants()

    def close(self) -> None:
        """Its parts refer to one another, and to search a whole tree for such cycles takes as long as parsing it."""
        for part in (self.scopes, self.guards, self.definitions, self):
            vars(part).clear()

    def exports(self) -> dict[str, Meanings]:
        """What a function or a class makes is under its name and CALL, and an item of that under `_item`'s name."""
        found = {}
        for name, reach in self.scopes.exports():
            found[name], node = self._of_reach(reach) or OTHER, reach.bindings[0].node
            if len(reach.bindings) > 1:
                continue
            if isinstance(node, ast.ClassDef):
                found[name + CALL] = self._instance_of(node)
            elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
                ends = self.scopes.ends.get(node, [None])
                items = getattr(getattr(ends[0], "value", None), "elts", ())[:_MOST]
                found |= {_item(name, at) + CALL: self._returned_by(node, at) for at in (None, *range(len(items)))}
        return found

    def flags(self) -> set[str]:
        return {name for name, reach in self.scopes.exports() if self.guards.is_flag(reach.bindings)}

    def _is_others_flag(self, node: ast.expr) -> bool:
        start = node
        while isinstance(start, ast.Attribute):
            start = start.value
        may_be_imported = isinstance(start, ast.Name) and start.id != "self"
        return may_be_imported and self._has_own_modules() and any(self._is_flag(one.parts) for one in self.of(node))

    def _find_own_modules(self) -> bool:
        bindings = (*self.scopes.stars, *(one for some in self.scopes.bindings_of.values() for one in some))
        roots = {parts_of(one.imported)[0] for one in bindings if one.imported}
        return any(map(self._follows, roots - PACKAGES))

    def _find_constants(self) -> dict[str, Meanings]:
        """The words that mean the same wherever they stand, as most imports do."""
        found = dict.fromkeys(() if self.scopes.stars else self.scopes.mentions, OTHER)
        for word, (first, *others) in self.scopes.bindings_of.items():
            if first.imported and not others and self.scopes.parents[first.node] is self.scopes.root:
                found[word] = self._of_binding(first) or OTHER
            else:
                found.pop(word, None)
        return found

    def of(self, node: ast.AST) -> Meanings:
        if type(node) is ast.Name and node.id in self._constants:
            return self._constants[node.id]
        return self._or_none(node) or OTHER

    def matches(self, node: ast.AST, pattern: re.Pattern[str]) -> bool:
        """Whether it has a meaning, and each one fits."""
        names = plain_names(self.of(node))
        return bool(names) and all(map(pattern.fullmatch, names))

    def _or_none(self, node: ast.AST) -> Meanings | None:
        """None for the constant None, which only holds the place of a value, as after an import that failed."""
        match node:
            case ast.Name() if node in self.scopes.loads:
                if node not in self._known:
                    self._known[node] = OTHER  # for a name that is defined by itself
                    self._known[node] = self._of_name(node)
                return self._known[node]
            case ast.Attribute(value, attribute):
                return extended(self.of(value), attribute) or self.held_by_self(node)
            case ast.Call(function):
                return extended(self.of(function), CALL) or self._made_by(function)
            case ast.IfExp(_, one, other):
                return _joined_but_none(self._under_guard(side, self._or_none(side)) for side in (one, other))
            case ast.Constant(None):
                return None
        return OTHER

    def held_by_self(self, node: ast.Attribute) -> Meanings:
        """For `self.model`, by all that its class puts there."""
        owner = self.definitions.class_of_self(node.value)
        if owner is None:
            return OTHER
        stores = self.definitions.stores_on
        return self._once((owner, node.attr), lambda: instances(_all(map(self._stored, stores(owner, node.attr)))))

    def _once(self, key: object, find: Callable[[], Meanings]) -> Meanings:
        if key not in self._known:
            self._known[key] = OTHER  # for what is defined by itself
            self._depth += 1
            self._known[key] = find() if self._depth < _DEEPEST else OTHER
            self._depth -= 1
        return self._known[key] or OTHER

    def _made_by(self, callee: ast.expr) -> Meanings:
        """For `model = build_model()` and `model = MyModel()`."""
        own = self.definitions.of(callee)
        return self._instance_of(own) if isinstance(own, ast.ClassDef) else self._returned_by(own) if own else OTHER

    def _returned_by(self, function: ast.FunctionDef, at: int | None = None) -> Meanings:
        def of_end(end: ast.AST) -> Meanings | None:
            if not (isinstance(end, ast.Return) and end.value):
                return OTHER
            return self._or_none(end.value) if at is None else self._of_item(end.value, at)

        return self._once((function, CALL, at), lambda: _all(map(of_end, self.scopes.ends.get(function, ()))))

    def _instance_of(self, owner: ast.ClassDef) -> Meanings:
        """That of its one base from elsewhere, less what it defines itself."""

        def find() -> Meanings:
            classes = self.definitions.with_bases(owner)
            bases = [base for one in classes for base in one.bases if self.definitions.of(base) not in classes]
            made = extended(self.of(bases[0]), CALL) if len(bases) == 1 else OTHER
            own = frozenset(self.definitions.members(owner) if made else ())
            return OTHER if "__getattr__" in own else frozenset(one._replace(own=own) for one in made)

        return self._once((owner, CALL), find)

    def inherited_by(self, owner: ast.ClassDef) -> Meanings:
        """What `super()` is in it."""
        base = self.definitions.of(owner.bases[0]) if len(owner.bases) == 1 else None
        if isinstance(base, ast.ClassDef):
            return self._instance_of(base)
        return frozenset(one._replace(own=frozenset()) for one in self._instance_of(owner))

    def _of_item(self, value: ast.expr, at: int) -> Meanings | None:
        """Of a tuple, or of a call that returns one."""
        match value:
            case ast.Tuple(items) if at < len(items) < _MOST and ast.Starred not in map(type, items):
                return self._or_none(items[at])
            case ast.Call(callee) if isinstance(own := self.definitions.of(callee), ast.FunctionDef):
                return self._returned_by(own, at)
            case ast.Call(callee):  # it may be of another of the user's files
                return frozenset(
                    one._replace(parts=(*one.parts[:-1], _item(one.parts[-1], at), CALL))
                    for one in self.of(callee)
                    if CALL not in one.parts and len(one.parts) > 1
                )
        return OTHER

    def _given_to(self, parameter: ast.arg) -> Meanings:
        if owner := self.definitions.class_of_parameter(parameter):
            return self._instance_of(owner)
        annotated = extended(self.of(parameter.annotation), CALL) if parameter.annotation else OTHER
        if annotated and all(_TRUSTED_ANNOTATION.fullmatch(one.parts[-2]) for one in annotated):
            return annotated
        return instances(_all(map(self._or_none, self.definitions.arguments_for(parameter))))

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
        if isinstance(node, ast.arg):
            return self._once(node, lambda: self._given_to(node))
        return self._stored(node)

    def _stored(self, target: ast.AST) -> Meanings | None:
        match parent := self.scopes.parents.get(target):
            case ast.Assign(_, value) | ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(_, value):
                return self._or_none(value)
            case ast.Tuple(targets) if len(targets) < _MOST and ast.Starred not in map(type, targets):
                if isinstance(statement := self.scopes.parents[parent], ast.Assign):
                    return self._of_item(statement.value, targets.index(target))  # type: ignore[arg-type]
            case ast.For(item, listed) if item is target:
                match self.definitions.value_of(listed):
                    case ast.List(items) | ast.Tuple(items):
                        return instances(_all(map(self._or_none, items)))
                    case ast.Call(ast.Attribute(ast.Name() as table, "values")):
                        values = getattr(self.definitions.value_of(table), "values", ())
                        return instances(_all(map(self._or_none, values)))
                    case ast.Attribute(owner, "metrics"):
                        return instances(extended(self.of(owner), f"metrics{EACH}"))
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


def _all(each: Iterable[Meanings | None]) -> Meanings:
    return joined(meanings for meanings in each if meanings is not None)


def _item(function: str, at: int | None) -> str:
    return function if at is None else f"{function}[{at}]"
