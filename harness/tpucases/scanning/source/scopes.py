"""Which bindings each name in a program may refer to. Pyflakes knows the scopes, and what binds a name in them."""

import ast
import bisect
import collections
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyflakes import checker

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
# A statement in one of these may not run.
_CONDITIONAL = (ast.If, *_LOOPS, ast.ExceptHandler, ast.match_case)
_MOST_BINDINGS = 50
# What binds no name itself and opens no scope, and its fields that hold more code, in the order in which they run.
_PARTS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.keyword, ast.Starred, ast.FormattedValue, ast.Expr, ast.Return), ("value",)),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), ("elts",)),
    **dict.fromkeys((ast.BoolOp, ast.JoinedStr), ("values",)),
    **dict.fromkeys((ast.If, ast.IfExp, ast.While), ("test", "body", "orelse")),
    ast.Call: ("func", "args", "keywords"),
    ast.BinOp: ("left", "right"),
    ast.UnaryOp: ("operand",),
    ast.Compare: ("left", "comparators"),
    ast.Subscript: ("value", "slice"),
    ast.Slice: ("lower", "upper", "step"),
    ast.Dict: ("keys", "values"),
    ast.Assign: ("value", "targets"),
    ast.AugAssign: ("value", "target"),
    ast.For: ("iter", "target", "body", "orelse"),
    ast.With: ("items", "body"),
    ast.withitem: ("context_expr", "optional_vars"),
    ast.Raise: ("exc", "cause"),
    ast.Assert: ("test", "msg"),
}
_LAST_FIRST = {kind: fields[::-1] for kind, fields in _PARTS.items()}
_SPECIAL_TARGETS = {ast.AnnAssign, ast.NamedExpr}


class Binding(NamedTuple):
    node: ast.AST
    imported: str | None  # the full name that an import statement binds


class Reach(NamedTuple):
    """The bindings of one name in one scope, of which those from `first` up to `last` may be in force."""

    bindings: list[Binding]
    first: int
    last: int | None  # None for any that comes later too


class Scopes(checker.Checker):  # type: ignore[misc]
    """Pyflakes keeps only a name's last binding, so this keeps all, and looks names up once all are known."""

    def __init__(self, tree: ast.Module) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.imports: dict[ast.Import | ast.ImportFrom, None] = {}
        self.stars: list[Binding] = []
        self.loads: dict[ast.Name, tuple[Any, ...]] = {}  # with the scopes around each
        self.stores: dict[str, list[Binding]] = {}  # of attributes, whoever has them
        self.attributes: set[str] = set()
        self.has_try = False
        self.opened: list[ast.expr] = []  # what has its `__dict__` read
        self.ends: dict[ast.AST, list[ast.AST]] = {}  # by function, each `return` and `yield`
        self.from_outside: dict[str, list[Binding]] = {}  # what another scope binds, as through `global`
        self._bindings: dict[tuple[int, str], list[Binding]] = collections.defaultdict(list)
        self._declared: set[tuple[int, str]] = set()
        self._order: dict[ast.AST, int] = {}
        self._functions: dict[int, ast.AST] = {}  # by their scope
        self._branches: dict[ast.AST, dict[ast.AST, int]] = {}
        super().__init__(tree, withDoctest=False)
        self._module = id(self.deadScopes[-1])

    @functools.cached_property
    def mentions(self) -> dict[str, list[ast.Name]]:
        """Where each word is read, in any scope."""
        found: dict[str, list[ast.Name]] = {}
        for name in self.loads:
            found.setdefault(name.id, []).append(name)
        return found

    @functools.cached_property
    def bindings_of(self) -> dict[str, list[Binding]]:
        """Where each word is bound, in any scope."""
        found = {word: list(bindings) for word, bindings in self.from_outside.items()}
        for (_, word), bindings in self._bindings.items():
            found.setdefault(word, []).extend(bindings)
        return found

    def reach(self, name: ast.Name) -> Reach | None:
        """None for a builtin, or a name that only `import *` can have bound."""
        innermost = self._bindings.get((id(scope := self.loads[name][-1]), name.id))
        if innermost and len(innermost) == 1 and type(scope) is checker.FunctionScope:
            return Reach(innermost, 0, int(self._order[innermost[0].node] < self._order[name]))
        at, is_later = self._order[name], False  # a function runs when it is called, and not where it stands
        for depth, scope in enumerate(reversed(self.loads[name])):
            bindings = self._bindings.get((id(scope), name.id))
            in_class = isinstance(scope, checker.ClassScope)
            if bindings and not (in_class and depth):
                before = bisect.bisect(bindings, at, key=lambda binding: self._order[binding.node])
                if before or is_later or isinstance(scope, checker.FunctionScope):
                    first = self._first(bindings, before, set(self._blocks(name))) if before > 1 else 0
                    return Reach(bindings, first, None if is_later else before)
            if isinstance(scope, checker.FunctionScope):
                at, is_later = self._order[self._functions[id(scope)]], True
        return None

    def may_be_rebound(self, name: ast.Name, reach: Reach) -> bool:
        """Whether a binding further down in its loop may have run, in an earlier turn."""
        if reach.last is None or reach.last == len(reach.bindings):
            return False
        loops = {block for block in self._blocks(name) if isinstance(block[0], _LOOPS)}
        return bool(loops) and not loops.isdisjoint(self._blocks(reach.bindings[reach.last].node))

    def exports(self) -> Iterator[tuple[str, Reach]]:
        for (scope, name), bindings in self._bindings.items():
            if scope == self._module:
                yield name, Reach(bindings, self._first(bindings, len(bindings), set()), None)

    def _first(self, bindings: list[Binding], before: int, blocks: set[tuple[ast.AST, int]]) -> int:
        """The last binding that has surely run, for code in these blocks."""
        for index in range(before - 1, max(before - _MOST_BINDINGS, 0), -1):
            if blocks.issuperset(self._blocks(bindings[index].node)):
                return index
        return 0

    def _blocks(self, node: ast.AST) -> Iterator[tuple[ast.AST, int]]:
        """The branches in which it stands."""
        while parent := self.parents.get(node):
            if isinstance(parent, (*_CONDITIONAL, ast.Try)):
                if parent not in self._branches:
                    self._branches[parent] = dict.fromkeys(getattr(parent, "orelse", ()), 1)
                yield parent, self._branches[parent].get(node, 2 if isinstance(node, ast.ExceptHandler) else 0)
            node = parent

    # What follows is called by Pyflakes.

    def handleNode(self, node: ast.AST | None, parent: ast.AST) -> None:
        """Most expressions bind nothing, and Pyflakes's checks of them would take most of the time."""
        parents, order, loads, scopes = self.parents, self._order, self.loads, tuple(self.scopeStack)
        parents[node] = parent  # type: ignore[index]
        waiting: list[Any] = [node]
        while waiting:
            child = waiting.pop()
            kind = type(child)
            if kind is ast.Name and type(child.ctx) is not ast.Store:
                loads[child], order[child] = scopes, len(order)
            elif kind is ast.Attribute:
                if type(child.ctx) is ast.Store:
                    self.stores.setdefault(child.attr, []).append(Binding(child, None))
                elif child.attr == "__dict__":
                    self.opened.append(child.value)
                self.attributes.add(child.attr)
                parents[child.value] = child
                waiting.append(child.value)
            elif kind is ast.Constant or child is None:
                continue
            elif fields := _LAST_FIRST.get(kind):
                if kind is ast.Return:
                    self._note_end(child)
                for field in fields:
                    part = getattr(child, field)
                    for one in reversed(part) if type(part) is list else (part,):
                        parents[one] = child
                        waiting.append(one)
            elif kind is ast.arg or (kind is ast.Name and type(parents[child]) not in _SPECIAL_TARGETS):
                self._bind(child.arg if kind is ast.arg else child.id, Binding(child, None))
            else:
                self.has_try |= hasattr(child, "handlers")
                if kind is ast.Yield or kind is ast.YieldFrom:
                    self._note_end(child)
                parents.update(dict.fromkeys(getattr(child, "generators", ()), child))  # it may pass over these
                super().handleNode(child, parents[child])
        parents.pop(None, None)  # type: ignore[call-overload]

    def _note_end(self, node: ast.AST) -> None:
        if function := self._functions.get(id(self.scope)):
            self.ends.setdefault(function, []).append(node)

    def handleAnnotation(self, annotation: ast.expr | None, node: ast.AST) -> None:
        self.handleNode(annotation, node)

    def TYPEALIAS(self, node: ast.AST) -> None:
        """Python evaluates a `type` statement, and the bound of a type parameter, only on demand."""

    TYPEVAR = PARAMSPEC = TYPEVARTUPLE = TYPEALIAS

    def addBinding(self, node: ast.AST | None, value: Any) -> None:
        if node is None or isinstance(value, checker.Annotation):
            return
        binding = Binding(node, value.fullName if isinstance(value, checker.Importation) else None)
        self._order.setdefault(node, len(self._order))
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            self.imports[node] = None
        if isinstance(value, checker.SubmoduleImportation):
            binding = Binding(node, value.name)
        if isinstance(value, checker.StarImportation):
            self.stars.append(binding)
        else:
            self._bind(value.name, binding, self._leaves_a_comprehension(value))

    def _bind(self, word: str, binding: Binding, is_of_another_scope: bool = False) -> None:
        self._order.setdefault(binding.node, len(self._order))
        key = id(self.scopeStack[-1]), word
        if is_of_another_scope or key in self._declared:
            self.from_outside.setdefault(word, []).append(binding)
        else:
            self._bindings[key].append(binding)

    def _leaves_a_comprehension(self, value: object) -> bool:
        is_inside = not isinstance(self.scope, (checker.ModuleScope, checker.ClassScope, checker.FunctionScope))
        return is_inside and isinstance(value, checker.NamedExprAssignment)

    def LAMBDA(self, node: ast.AST) -> None:
        """It is called for `def` too."""
        self._order[node] = len(self._order)
        super().LAMBDA(node)

    def handleChildren(self, tree: ast.AST, omit: object = None) -> None:
        if isinstance(tree, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            self._functions[id(self.scope)] = tree
        super().handleChildren(tree, omit)

    def GLOBAL(self, node: ast.Global | ast.Nonlocal) -> None:
        if len(self.scopeStack) > 1:
            self._declared.update((id(self.scope), name) for name in node.names)

    NONLOCAL = GLOBAL

    def report(self, *_: object, **__: object) -> None:
        """Pyflakes's own findings are not wanted."""

    def checkDeadScopes(self) -> None:
        """It would only look for unused names."""
