"""Which expressions are Keras tensors: the placeholders of which a functional model is built."""

import ast
import re
from collections.abc import Iterable, Iterator

from ...advice import is_listed
from ..full_names import KERAS_TENSOR, plain_names
from .resolving import Resolver

_INPUT = re.compile(r"keras(\.layers)?\.Input")
# Given a Keras tensor, each of these returns one: a layer or a model, a function such as layers.add, an op.
_PASSES_IT_ON = re.compile(
    r"(keras|tensorflow_addons)\.(layers|applications|models|Model|Sequential)\b.*\(\)"
    r"|keras\.(layers|activations)\.[a-z]\w*|keras\.ops\.(?!shape|ndim|dtype|is_tensor|convert)[\w.]+"
)
_OF_A_MODEL = re.compile(r"keras\..*\(\)\.(input|output)")
_NO_TENSOR = ("ndim", "dtype")
_DEEPEST = 100


def takes_no_keras_tensor(name: str) -> bool:
    """As far as that is proven."""
    return is_listed(f"{name}({KERAS_TENSOR})")


class Tensors:
    """An expression counts only if that is certain, or for a parameter, if some call passes one."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._scopes, self._definitions = resolver, resolver.scopes, resolver.definitions
        self._known: dict[ast.AST, bool] = {}
        self._depth = 0
        self._was_too_deep = self._is_prepared = False

    def is_given_one(self, call: ast.Call) -> bool:
        found = self._takes_one(call)
        if self._was_too_deep and not self._is_prepared:
            self._known, self._is_prepared = {}, True
            for name in self._scopes.loads:  # in order, so that a long model needs no deep recursion
                self._is_one(name)
            return self._takes_one(call)
        return found

    def _takes_one(self, call: ast.Call) -> bool:
        given = [*call.args, *[one.value for one in call.keywords]]
        return self._any(given) or any(map(self._lists_one, given))

    def _lists_one(self, node: ast.expr) -> bool:
        match self._definitions.value_of(node):
            case ast.List([]) if isinstance(node, ast.Name):
                return self._any(self._appended_to(node))
            case ast.List(items) | ast.Tuple(items):
                return self._any(items)
            case ast.ListComp(item):
                return self._is_one(item)
        return False

    def _appended_to(self, name: ast.Name) -> Iterator[ast.expr]:
        for other in self._scopes.mentions[name.id][:_DEEPEST]:
            match self._scopes.parents.get(self._scopes.parents[other]):
                case ast.Call(ast.Attribute(owner, "append"), [item]) if owner is other:
                    if self._definitions.value_of(other) is self._definitions.value_of(name):
                        yield item

    def _is_assigned_one(self, target: ast.AST) -> bool:
        match parent := self._scopes.parents.get(target):
            case ast.Assign(targets, value):
                return target in targets and self._is_one(value)
            case ast.Tuple(targets):
                match self._scopes.parents[parent]:
                    case ast.Assign(_, ast.Tuple(values)) if len(values) == len(targets):
                        return self._is_one(values[targets.index(target)])  # type: ignore[arg-type]
                    case ast.Assign(_, ast.Call(layer) as call):  # with several outputs
                        return self._resolver.matches(layer, _PASSES_IT_ON) and self._is_one(call)
        return False

    def _any(self, nodes: Iterable[ast.AST]) -> bool:
        return any(map(self._is_one, nodes))

    def _is_one(self, node: ast.AST) -> bool:
        if node not in self._known:
            if self._depth > _DEEPEST:
                self._was_too_deep = True
                return False
            self._known[node] = False  # for a name that is defined by itself
            self._depth += 1
            self._known[node] = self._find(node)
            self._depth -= 1
        return self._known[node]

    def _find(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(word, ast.Load()) if node in self._scopes.loads and word not in self._scopes.from_outside:
                reach = self._scopes.reach(node)
                bindings = reach.bindings[reach.first : reach.last][:_DEEPEST] if reach else []
                # `x += y` leaves a Keras tensor one.
                nodes = [one.node for one in bindings if type(self._scopes.parents.get(one.node)) is not ast.AugAssign]
                return bool(nodes) and all(map(self._is_one, nodes))
            case ast.Name():
                return self._is_assigned_one(node)
            case ast.arg():
                return self._any(self._definitions.arguments_for(node))
            case ast.BinOp(one, _, other) | ast.Compare(one, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE()], [other]):
                return self._any([one, other])
            case ast.UnaryOp(ast.USub(), value) | ast.Subscript(value):
                return self._is_one(value)
            case ast.Attribute(
                ast.Call(ast.Attribute(model, "get_layer")) | ast.Subscript(ast.Attribute(model, "layers")), "output"
            ):
                return self._resolver.matches(model, _PASSES_IT_ON)
            case ast.Attribute(attr="input" | "output"):
                return self._resolver.matches(node, _OF_A_MODEL)
            case ast.Call(function):
                return self._resolver.matches(function, _INPUT) or (
                    self._takes_one(node) and self._passes_it_on(function)
                )
        return False

    def _passes_it_on(self, function: ast.expr) -> bool:
        if isinstance(own := self._definitions.of(function), ast.FunctionDef):
            ends = self._scopes.ends.get(own, ())
            return bool(ends) and all(
                isinstance(end, ast.Return) and end.value and self._is_one(end.value) for end in ends
            )
        names = plain_names(self._resolver.of(function))
        is_op = (takes_no_keras_tensor(name) and not name.endswith(_NO_TENSOR) for name in names)
        return self._resolver.matches(function, _PASSES_IT_ON) or (bool(names) and all(is_op))
