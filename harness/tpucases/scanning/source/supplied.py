"""What a program sets itself: the names that it gives a framework, and the variables that choose its Keras."""

import ast
import re
from collections.abc import Iterator

from ..full_names import RATE, Meaning, Meanings, extended, instances
from .parsing import Part
from .resolving import Resolver

ANY = "*"  # the last part of a name that is made at run time
_SETTING = re.compile(r""" *(\w+)[= ] *["']?(\w*)""")  # what follows %env


def is_rate(node: ast.Attribute, owners: Meanings, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether it reads or sets an instance's `lr`. `optimizer.lr = optimizer.learning_rate` supplies it instead."""
    parent = parents[node]
    is_supplied = isinstance(parent, ast.Assign) and getattr(parent.value, "attr", "") == "learning_rate"
    return bool(instances(owners) and extended(owners, RATE)) and not (is_supplied and node is not parent.value)  # type: ignore[attr-defined]


def patches(resolver: Resolver) -> Iterator[Meanings]:
    scopes = resolver.scopes
    for attribute, stores in scopes.stores.items():
        for store, _ in stores:
            owners = resolver.of(store.value)  # type: ignore[attr-defined]
            if attribute != RATE or not is_rate(store, owners, scopes.parents):  # type: ignore[arg-type]
                yield extended(owners, attribute)
    for name in scopes.mentions.get("setattr", ()):
        if isinstance(call := scopes.parents[name], ast.Call) and len(call.args) == 3:
            yield extended(resolver.of(call.args[0]), _text(call.args[1]) or ANY)
    for name in scopes.mentions.get("sys", ()):
        match scopes.parents.get(scopes.parents[name]):
            case ast.Subscript(ast.Attribute(attr="modules"), ast.Constant(str(module)), ast.Store()):
                yield frozenset([Meaning(tuple(module.split(".")))])
    yield from (extended(resolver.of(owner), ANY) for owner in scopes.opened)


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
