"""A program's own functions and classes: what a call runs, what a parameter is given, and what `self` holds."""

import ast
import functools
from collections.abc import Iterator

from .scopes import Scopes

Definition = ast.FunctionDef | ast.ClassDef


class Definitions:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes, self._parents = scopes, scopes.parents
        self.members = functools.cache(self._members)
        self._calls = functools.cache(self._find_calls)
        self._callees = functools.cache(self._find_callees)
        self._stores = functools.cache(self._find_stores)

    def of(self, node: ast.AST) -> Definition | None:
        """The class, or the function with no decorator, that `name` or `self.name` surely stands for."""
        found: ast.AST | None = None
        if isinstance(node, ast.Attribute) and (owner := self.class_of_self(node.value)):
            found = self.members(owner).get(node.attr)
        elif isinstance(node, ast.Name):
            found = self._only_binding(node)
        is_plain = isinstance(found, ast.ClassDef) or (isinstance(found, ast.FunctionDef) and not found.decorator_list)
        return found if is_plain else None  # type: ignore[return-value]

    def value_of(self, node: ast.expr) -> ast.expr:
        """What was assigned, for a name that is bound once. Anything else is its own value."""
        parent = self._parents.get(self._only_binding(node)) if isinstance(node, ast.Name) else None  # type: ignore[arg-type]
        return parent.value if isinstance(parent, ast.Assign) else node

    def class_of_self(self, node: ast.AST) -> ast.ClassDef | None:
        binding = self._only_binding(node) if isinstance(node, ast.Name) and node.id == "self" else None
        return self.class_of_parameter(binding) if isinstance(binding, ast.arg) else None

    def class_of_parameter(self, parameter: ast.arg) -> ast.ClassDef | None:
        """The class whose instance it is, if it is a method's `self`."""
        owner = self._parents[self._parents[self._parents[parameter]]]
        return owner if parameter.arg == "self" and isinstance(owner, ast.ClassDef) else None

    def with_bases(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        found = [owner]
        for one in found:  # it grows
            found += [base for base in map(self.of, one.bases) if isinstance(base, ast.ClassDef) and base not in found]
        return found

    def stores_on(self, owner: ast.ClassDef, attribute: str) -> list[ast.AST]:
        """Each target that may set it on an instance: through `self`, or through another name."""
        stores = self._stores(attribute)
        own = [store for one in self.with_bases(owner) for store in stores.get(one, ())]
        return [*own, *stores.get(None, ())] if own else []

    def arguments_for(self, parameter: ast.arg) -> Iterator[ast.expr]:
        """What this program's own calls pass for it."""
        listed = self._parents[parameter]
        function = self._parents[listed]
        if not isinstance(function, ast.FunctionDef) or not isinstance(listed, ast.arguments):
            return
        in_order = [*listed.posonlyargs, *listed.args][isinstance(self._parents[function], ast.ClassDef) :]
        at = in_order.index(parameter) if parameter in in_order else None
        for call in self._calls(function):
            yield from (one.value for one in call.keywords if one.arg == parameter.arg)
            if at is not None and not any(isinstance(one, ast.Starred) for one in call.args[:at]):
                yield from call.args[at : at + 1]

    def _only_binding(self, name: ast.Name) -> ast.AST | None:
        reach = self._scopes.reach(name) if name in self._scopes.loads else None
        is_only = reach and len(reach.bindings) == 1 and name.id not in self._scopes.from_outside
        return reach.bindings[0].node if reach and is_only else None

    def _members(self, owner: ast.ClassDef) -> dict[str, ast.AST]:
        """All that it and its bases in this program define or set, but not what they inherit from elsewhere."""
        found: dict[str, ast.AST] = {}
        for one in reversed(self.with_bases(owner)):
            for statement in one.body:
                for node in getattr(statement, "targets", None) or [getattr(statement, "target", statement)]:
                    found[getattr(node, "name", None) or getattr(node, "id", "")] = node
            found |= self._set_through_self.get(one, {})
        return found

    @functools.cached_property
    def _set_through_self(self) -> dict[ast.ClassDef | None, dict[str, ast.AST]]:
        found: dict[ast.ClassDef | None, dict[str, ast.AST]] = {}
        for attribute in self._scopes.stores:
            for owner, stores in self._stores(attribute).items():
                found.setdefault(owner, {})[attribute] = stores[0]
        return found

    def _find_stores(self, attribute: str) -> dict[ast.ClassDef | None, list[ast.AST]]:
        found: dict[ast.ClassDef | None, list[ast.AST]] = {}
        for store, _ in self._scopes.stores.get(attribute, ()):
            found.setdefault(self.class_of_self(store.value), []).append(store)  # type: ignore[attr-defined]
        return found

    def _find_calls(self, function: ast.FunctionDef) -> list[ast.Call]:
        owner = self._parents[function]
        if not isinstance(owner, ast.ClassDef):
            callees = self._callees(function.name).get(function, [])
        elif function.name == "__init__":
            callees = self._callees(owner.name).get(owner, [])
        else:
            callees = self._callees_through_self.get(function, [])
        calls = ((self._parents[callee], callee) for callee in callees)
        return [call for call, callee in calls if isinstance(call, ast.Call) and call.func is callee]

    def _find_callees(self, word: str) -> dict[ast.AST | None, list[ast.AST]]:
        """By the definition that the word stands for there."""
        found: dict[ast.AST | None, list[ast.AST]] = {}
        for name in self._scopes.mentions.get(word, ()):
            found.setdefault(self._only_binding(name), []).append(name)
        return found

    @functools.cached_property
    def _callees_through_self(self) -> dict[ast.AST | None, list[ast.AST]]:
        found: dict[ast.AST | None, list[ast.AST]] = {}
        for name in self._scopes.mentions.get("self", ()):
            if isinstance(self._parents.get(attribute := self._parents[name]), ast.Call):
                found.setdefault(self.of(attribute), []).append(attribute)
        return found
