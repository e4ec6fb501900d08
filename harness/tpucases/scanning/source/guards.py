"""Whether code is under a guard: a `try`, or a test of a version or a name, that expects a missing name."""

import ast
import builtins
import enum
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .scopes import Binding, Scopes

_OF_A_VERSION = re.compile(r"__version\w*|version_info|TYPE_CHECKING|executing_eagerly|find_spec|get_distribution")
# What a library's own flag is called, such as IS_TF2, is_keras_available or JAX_VERSION.
_FRAMEWORK, _NUMBER = "(tf|tensorflow|keras|jax|jaxlib|tfa|addons)", r"v?\d+(_\d+|_or_\w+|_plus)*"
_NAMED_AS_A_FLAG = re.compile(
    rf"_?((is|has|have|use|using)_?(legacy_)?{_FRAMEWORK}(_?{_NUMBER}|_available|_installed)?"
    rf"|{_FRAMEWORK}_?({_NUMBER}|(major_|minor_)?version\w*|available|installed))",
    re.IGNORECASE,
)
_ASKS_FOR_A_NAME = ("hasattr", "getattr", "dir", "vars", "signature", "getfullargspec")
_SUPPRESSES = ("suppress", "raises", "assertRaises", "assertRaisesRegex")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These guard none of their parts.
_PLAIN = {ast.Attribute, ast.Call, ast.keyword, ast.Assign, ast.Expr, ast.Return, ast.BinOp, ast.List, ast.Tuple}
_STEPS = 4  # through how many assignments and functions a test is followed
Asks = Callable[[ast.expr], bool]


class Guard(enum.IntFlag):
    NONE = 0
    NAMES = 1
    KEYWORDS = 2
    ALL = 3

    __hash__ = int.__hash__  # Enum's own is slow


class Guards:
    """`is_followed` tells whether an expression stands for something of a framework or of another file of the user's.

    `is_others_flag` tells whether it is a flag that such a file sets.
    """

    def __init__(
        self, scopes: Scopes, is_followed: Asks, is_others_flag: Asks, has_own_modules: Callable[[], bool]
    ) -> None:
        self._has_own_modules = has_own_modules
        self._scopes, self._is_followed, self._is_others_flag = scopes, is_followed, is_others_flag
        self._of_node: dict[ast.AST, Guard] = {scopes.root: Guard.NONE}
        self._of_children: dict[ast.AST, dict[ast.AST, Guard]] = {}
        self._tests: dict[tuple[ast.AST, int], bool] = {}
        self._flags: dict[int, bool] = {}
        futures = [node for node in scopes.imports if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        self._lazy_annotations = any(alias.name == "annotations" for node in futures for alias in node.names)

    def of(self, node: ast.AST) -> Guard:
        parents = self._scopes.parents
        while type(parent := parents.get(node)) in _PLAIN:
            node = parent  # type: ignore[assignment]
        if node not in self._of_node:
            self._of_node[node] = Guard.NONE  # for a function that calls itself
            parent = parents[node]
            if parent not in self._of_children:
                self._of_children[parent] = {}
                self._of_children[parent] = dict(self._guarded_children(parent))
            own = self._of_children[parent].get(node, Guard.NONE)
            if isinstance(node, ast.expr) and self._is_lazy_annotation(node, parent):
                own = Guard.ALL
            self._of_node[node] = self.of(parent) if own is Guard.NONE else own | self.of(parent)
        return self._of_node[node]

    def _guarded_children(self, parent: ast.AST) -> Iterator[tuple[ast.AST, Guard]]:
        for block in (getattr(parent, field, None) for field in ("body", "orelse")):
            if isinstance(block, list):
                tests = (at for at, one in enumerate(block[:-1]) if type(one) in (ast.If, ast.Try))
                leaves = next((at for at in tests if self._leaves_on_a_test(block[at])), len(block))
                yield from ((one, Guard.ALL) for one in block[leaves + 1 :])
        guard, children = self._guard(parent)
        yield from ((child, guard) for child in children if guard)

    def _guard(self, node: ast.AST) -> tuple[Guard, Sequence[ast.AST]]:
        match node:
            case ast.If(ast.Constant(value), body) | ast.While(ast.Constant(value), body):  # `if False:`
                return Guard.NONE if value else Guard.ALL, body
            case ast.IfExp(ast.Constant(value), one):
                return Guard.NONE if value else Guard.ALL, [one]
            case ast.If(test, body, orelse) | ast.While(test, body, orelse) if self._is_test(test):
                return Guard.ALL, [*body, *orelse]
            case ast.IfExp(test, one, other) if self._is_test(test):
                return Guard.ALL, [one, other]
            case ast.BoolOp(_, values):
                first = next((at for at, value in enumerate(values) if self._is_test(value)), len(values))
                return Guard.ALL, values[first + 1 :]
            case ast.Match(subject, cases) if self._is_test(subject):
                return Guard.ALL, cases
            case ast.With(items, body):
                calls = [item.context_expr for item in items if isinstance(item.context_expr, ast.Call)]
                return _catching(
                    [kind for call in calls if _word(call.func) in _SUPPRESSES for kind in call.args]
                ), body
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if self._is_used_only_under_guard(node):
                return Guard.ALL, node.body
            case _ if hasattr(node, "handlers"):  # `try`, with `except` or `except*`
                body, handlers, orelse = (getattr(node, field) for field in ("body", "handlers", "orelse"))
                return _catching([handler.type for handler in handlers]), [*body, *handlers, *orelse]
        return Guard.NONE, []

    def _is_lazy_annotation(self, node: ast.AST, parent: ast.AST) -> bool:
        """Python never evaluates that of a local variable."""
        if isinstance(parent, _FUNCTIONS) and self._lazy_annotations:
            return node not in (*parent.decorator_list, *parent.args.defaults, *parent.args.kw_defaults)
        if not isinstance(parent, ast.AnnAssign) or node is not parent.annotation:
            return False
        while not isinstance(parent, (*_FUNCTIONS, ast.ClassDef, ast.Module)):
            parent = self._scopes.parents[parent]
        return self._lazy_annotations or isinstance(parent, _FUNCTIONS)

    def _is_used_only_under_guard(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
        if any(map(self._is_test, node.decorator_list)):
            return True
        mentions = self._scopes.mentions.get(node.name)
        return bool(mentions) and all(self._stands_under_guard(one) for one in mentions or ())

    def _stands_under_guard(self, node: ast.AST) -> bool:
        """Only a test counts, within its own function: a `try` around a call of `main` expects no missing name."""
        while not isinstance(parent := self._scopes.parents[node], (*_FUNCTIONS, ast.ClassDef, ast.Module)):
            if isinstance(parent, (ast.If, ast.IfExp)) and node is not parent.test and self._is_test(parent.test):
                return True
            handlers = getattr(parent, "handlers", ())
            if any(_word(kind) in ("AttributeError", "ImportError") for one in handlers for kind in _kinds(one.type)):
                return True
            node = parent
        return False

    def _leaves_on_a_test(self, statement: ast.AST) -> bool:
        """Not by `raise`, with which many a script demands a lowest version."""
        if isinstance(statement, ast.Try) and isinstance(statement.body[-1], ast.Return):
            return self._guard(statement)[0] is Guard.NAMES
        if not isinstance(statement, ast.If):
            return False
        last = statement.body[-1]
        skips = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call) and "skip" in _word(last.value.func)
        return (skips or isinstance(last, (ast.Return, ast.Continue, ast.Break))) and self._is_test(statement.test)

    @functools.cached_property
    def _may_have_a_test(self) -> bool:
        """Most files have nothing from which one could start, and to follow their conditions would take long."""
        scopes = self._scopes
        words = {*scopes.mentions, *scopes.attributes}
        return self._has_own_modules() or any(map(_may_ask, words)) or scopes.has_try

    def _is_test(self, expression: ast.AST, steps: int = _STEPS) -> bool:
        """Whether it asks for a version or a name, itself or through a flag."""
        if isinstance(expression, ast.Constant):
            return not expression.value and not isinstance(self._scopes.parents[expression], ast.BoolOp)  # `if False:`
        if not self._may_have_a_test:
            return False
        if (expression, steps) not in self._tests:
            self._tests[expression, steps] = any(self._asks(node, steps) for node in _walk(expression))
        return self._tests[expression, steps]

    def _asks(self, node: ast.AST, steps: int) -> bool:
        if isinstance(node, ast.Call):
            word, of_framework = _word(node.func), bool(node.args) and self._is_followed(node.args[0])
            asks_backend = word == "backend" and self._is_followed(node.func)
            return (
                asks_backend or (word == "version" and bool(node.args)) or (word in _ASKS_FOR_A_NAME and of_framework)
            )
        if not isinstance(node, (ast.Name, ast.Attribute)) or node not in self._scopes.parents:
            return False
        word = _word(node)
        if _OF_A_VERSION.fullmatch(word) or (word in ("VERSION", "GIT_VERSION") and self._is_followed(node)):
            return True
        is_owner = isinstance(self._scopes.parents[node], ast.Attribute)
        if (not is_owner and _NAMED_AS_A_FLAG.fullmatch(word)) or (steps and self._is_others_flag(node)):
            return True
        if isinstance(node, ast.Attribute):
            bindings = self._scopes.stores.get(word)
        else:
            reach = self._scopes.reach(node) if node in self._scopes.loads else None
            # `if tfa:` asks whether an import went well, and `if tf.test.is_gpu_available():` does not.
            bindings = reach.bindings if reach and not (is_owner and reach.bindings[0].imported) else None
        return bool(steps and bindings and self.is_flag(bindings, steps - 1))

    def is_flag(self, bindings: list[Binding], steps: int = _STEPS) -> bool:
        if id(bindings) not in self._flags:
            self._flags[id(bindings)] = False
            self._flags[id(bindings)] = any(self._sets_flag(binding, steps) for binding in bindings)
        return self._flags[id(bindings)]

    def _sets_flag(self, binding: Binding, steps: int) -> bool:
        node = binding.node
        if isinstance(node, _FUNCTIONS):
            returned = (
                end.value for end in self._scopes.ends.get(node, ()) if isinstance(end, ast.Return) and end.value
            )
            return any(self._tells(value, steps) for value in returned)
        if binding.imported:
            return bool(self.of(node) & Guard.NAMES)
        parent = self._scopes.parents.get(node)
        if isinstance(parent, ast.Tuple):
            parent = self._scopes.parents[parent]
        is_assigned = isinstance(parent, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and parent.value is not None
        return is_assigned and self._tells(parent.value, steps)  # type: ignore[union-attr]

    def _tells(self, value: ast.expr, steps: int) -> bool:
        if isinstance(value, ast.Constant):
            return isinstance(value.value, bool) and self._stands_under_guard(value)
        return self._is_test(value, steps)


@functools.lru_cache(maxsize=2**14)
def _may_ask(word: str) -> bool:
    is_known = word in (*_ASKS_FOR_A_NAME, "backend", "version", "VERSION", "GIT_VERSION")
    return bool(is_known or _OF_A_VERSION.fullmatch(word) or _NAMED_AS_A_FLAG.fullmatch(word))


def _walk(expression: ast.AST) -> Iterator[ast.AST]:
    """Its names and calls alone, where `ast.walk` would give every node."""
    waiting: list[Any] = [expression]
    for node in waiting:  # it grows
        if type(node) in (ast.Name, ast.Attribute, ast.Call):
            yield node
        if type(node) is list:
            waiting += node
        elif type(node) not in (ast.Name, ast.Constant) and isinstance(node, ast.AST):
            waiting += vars(node).values()


def _catching(kinds: Sequence[ast.expr | None]) -> Guard:
    """`except ValueError`, which stands around most searches for a TPU, does not catch a missing name."""
    guard = Guard.NONE
    for word in (_word(one) for kind in kinds for one in _kinds(kind)):
        if word in ("TypeError", "ValueError"):
            guard |= Guard.KEYWORDS
        elif word in ("AttributeError", "ImportError", "ModuleNotFoundError"):
            guard |= Guard.NAMES
        elif word in ("Exception", "BaseException") or not (hasattr(builtins, word) or word.endswith("Error")):
            guard |= Guard.ALL
    return guard


def _kinds(kind: ast.expr | None) -> Sequence[ast.expr | None]:
    return kind.elts if isinstance(kind, ast.Tuple) else [kind]


def _word(node: ast.AST | None) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
