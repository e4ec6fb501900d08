"""What a program changes in a framework: the names that it assigns, and the variables that choose a Keras."""

import ast
import re
from collections.abc import Iterator

from .full_names import Meaning, Meanings, extended
from .source.parsing import Part
from .source.resolving import Resolver

ANY = "*"  # the last part of a name that is made at run time
_ENV_LINE = re.compile(r"""^[ \t]*%(?:set_)?env +(\w+)[= ] *["']?(\w*)""", re.MULTILINE)


def patches(resolver: Resolver) -> Iterator[Meanings]:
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
    yield from _ENV_LINE.findall(part.text)
    for node in ast.walk(part.tree):
        match node:
            case ast.Assign([ast.Subscript(_, key)], value) | ast.Call(
                ast.Attribute(attr="setdefault" | "putenv"), [key, value]
            ):
                yield _text(key), _text(value) or ANY
            case ast.Call(ast.Attribute(attr="set_backend"), [value]):
                yield "KERAS_BACKEND", _text(value)
            case ast.Dict(keys, values):
                yield from ((_text(one), _text(given) or ANY) for one, given in zip(keys, values, strict=True))
            case ast.keyword(str(word), value):
                yield word, _text(value) or ANY


def _text(node: ast.AST | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""
