"""Bring a call's arguments into the form that the new name takes. advice.Rewrite explains `arguments`."""

import ast
import functools
import importlib
from collections.abc import Callable
from typing import NamedTuple

from ..source.resolving import Resolver
from .edits import Code, Edit, Item, Listing, UnsafeError
from .plans import Plan


class Call(NamedTuple):
    """What a module of rewrites/ is given."""

    node: ast.Call
    code: Code
    resolver: Resolver
    listing: Listing
    given: dict[str, Item]  # by the parameter's new name
    keyword: str | None  # that the release refuses
    mentions: Callable[[str], bool]  # whether a regular expression is found in the program

    def value_of(self, node: ast.AST) -> ast.expr:
        """Of an argument. For a name that is bound once, what was assigned."""
        return self.resolver.definitions.value_of(node.value if isinstance(node, ast.keyword) else node)  # type: ignore[arg-type]


class _Signature(NamedTuple):
    by_position: list[str]
    in_place: int  # how many of them keep their position
    renamed: dict[str, str]  # each keyword that is taken, and its new name
    takes_others: bool


def call_edits(
    node: ast.Call | None, plan: Plan, code: Code, resolver: Resolver, mentions: Callable[[str], bool]
) -> list[Edit]:
    rewrite, in_place = plan.rewrite, plan.move.positional if plan.move else None
    if node and in_place is not None and (len(node.args) > in_place or _has_star(node)):
        raise UnsafeError
    if rewrite.arguments is None and not rewrite.by:
        return []
    if node is None or any(isinstance(one, ast.GeneratorExp) for one in node.args):
        raise UnsafeError
    listing = Listing(code, node)
    edits: list[Edit] = []
    given = {item.node.arg or "": item for item in listing.items if isinstance(item.node, ast.keyword)}
    gone: list[Item] = []
    if rewrite.arguments is not None:
        edits, given, gone = _matched(node, listing, _signature(rewrite.arguments), bool(rewrite.adds), code)
    if rewrite.by:
        special = importlib.import_module(f".rewrites.{rewrite.by}", __package__)
        edits += special.edits(Call(node, code, resolver, listing, given, plan.lack.keyword, mentions))
    if added := [one for one in rewrite.adds.split() if one.partition("=")[0] not in given]:
        kept = [item for item in listing.items if item not in gone]
        text = ", ".join(added)
        edits.append(code.insert(kept[-1].end, f", {text}") if kept else code.insert(listing.opening, text))
    return [*edits, *listing.without(gone)]


def keyword_edits(node: ast.Call, old: str, new: str, code: Code) -> list[Edit]:
    """With no new name, the argument is deleted."""
    keyword = next(one for one in node.keywords if one.arg == old)
    if not new:
        listing = Listing(code, node)
        _require_no_effect(keyword)
        return listing.without([item for item in listing.items if item.node is keyword])
    if any(one.arg == new for one in node.keywords) or (new == "learning_rate" and node.args):
        raise UnsafeError
    return [code.rename(start := code.start(keyword), start + len(old), old, new)]


def _matched(
    node: ast.Call, listing: Listing, signature: _Signature, has_additions: bool, code: Code
) -> tuple[list[Edit], dict[str, Item], list[Item]]:
    """The edits that name and rename, each argument by its new name, and those to delete."""
    if _has_star(node) or len(node.args) > len(signature.by_position):
        raise UnsafeError
    edits, given, gone = [], {}, []
    for at, item in enumerate(listing.items):
        old = item.node.arg if isinstance(item.node, ast.keyword) else signature.by_position[at]
        if old is None and signature.takes_others and not has_additions:  # `**options`
            continue
        if old is None or not (old in signature.renamed or signature.takes_others):
            raise UnsafeError
        if not (new := signature.renamed.get(old, old)):
            _require_no_effect(item.node)
            gone.append(item)
        elif new in given and new != "_":
            raise UnsafeError
        elif not isinstance(item.node, ast.keyword):
            edits += [code.insert(item.start, f"{new}=")] if at >= signature.in_place else []
        elif new != old:
            edits.append(code.rename(item.start, item.start + len(old), old, new))
        given[new] = item
    return edits, given, gone


def _has_star(node: ast.Call) -> bool:
    return any(isinstance(one, ast.Starred) for one in node.args)


def _require_no_effect(node: ast.AST) -> None:
    """Of an argument that will no longer be evaluated. A call that only counts or configures has none."""
    for one in ast.walk(node):
        called = ast.unparse(one.func).rpartition(".")[2] if isinstance(one, ast.Call) else None
        if called not in _HARMLESS or isinstance(one, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)):
            raise UnsafeError


_HARMLESS = {None, "len", "int", "min", "max", "cpu_count", "LoadOptions"}


@functools.cache
def _signature(text: str) -> _Signature:
    words = [word for word in text.split() if word != "**"]
    listed = [word.partition("=")[0] for word in (words[: words.index("*")] if "*" in words else words)]
    renamed = {word.partition("=")[0]: word.rpartition("=")[2] for word in words}
    in_place = listed.index("|") if "|" in listed else len(listed)
    return _Signature([word for word in listed if word != "|"], in_place, renamed, "**" in text)
