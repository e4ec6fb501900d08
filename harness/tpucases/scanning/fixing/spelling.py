"""How a new name is written at one place: through an import that is there, or else through one that is added."""

import ast
import functools
from collections.abc import Iterator
from typing import NamedTuple

from ..source.resolving import parts_of
from ..source.uses import Site
from .draft import Draft
from .edits import Edit, UnsafeError
from .imports import statement_before
from .plans import Parts, Plan

_NOT_LOADED_BY_JAX = ("extend", "experimental", "example_libraries")


class Spelling(NamedTuple):
    text: str
    edits: list[Edit]  # that add an import


class _Visible(NamedTuple):
    word: str
    parts: Parts
    place: tuple[int, int]  # its cell and its line


class Speller:
    def __init__(self, draft: Draft) -> None:
        self._reader, self._scopes, self._code_of = draft.reader, draft.scopes, draft.code_of
        self._added: set[Edit] = set()
        self._only_means = functools.cache(self._find_meaning)

    def spell(self, site: Site, plan: Plan) -> Spelling:
        start, old, place = site.start, plan.lack.meaning.parts, site.use.place_in(site.spot)
        if not isinstance(start, ast.Name):
            raise UnsafeError
        own = _Visible(start.id, old[: len(old) - _attributes_after(start, site.node)], (0, 0))
        earlier = [one for one in self._visible if one.place < (place.cell or 0, place.line)]
        least = _to_import(plan)
        for one in (own, *earlier):
            for new in plan.new:
                if new[: len(one.parts)] == one.parts and len(one.parts) >= least:
                    return Spelling(".".join([one.word, *new[len(one.parts) :]]), [])
        return self._imported(start, plan.new[0], least)

    def keep(self, edits: list[Edit]) -> None:
        """Once they are accepted, so that no other use adds the same import."""
        self._added.update(edits)

    def _imported(self, start: ast.Name, new: Parts, least: int) -> Spelling:
        """Just before what brought the old name, where it has the same scope and comes after the same settings."""
        reach = self._scopes.reach(start)
        bindings = reach.bindings[reach.first : reach.last] if reach else self._scopes.stars[:1]
        if len({self._scopes.parents[_statement(one.node, self._scopes.parents)] for one in bindings}) != 1:
            raise UnsafeError
        statement = _statement(bindings[0].node, self._scopes.parents)
        if not isinstance(statement, (ast.Import, ast.ImportFrom, ast.Assign)):
            raise UnsafeError
        is_top = self._scopes.parents[statement] is self._scopes.root
        for word in ("tf", new[0]) if new[0] == "tensorflow" else new[:1]:
            if word not in self._scopes.bindings_of or (is_top and self._only_means(word) == new[:1]):
                text = f"import {'.'.join(new[:least])}{' as tf' * (word == 'tf')}"
                edit = statement_before(statement, text, self._code_of(statement))
                return Spelling(".".join([word, *new[1:]]), [] if edit in self._added else [edit])
        raise UnsafeError

    @functools.cached_property
    def _visible(self) -> list[_Visible]:
        """What the imports at the top level bind, if nothing in the file gives the word another meaning."""
        found: dict[str, _Visible] = {}
        for statement, alias in self._top_level():
            word = alias.asname or alias.name
            if word not in found and (parts := self._only_means(word)):
                found[word] = _Visible(word, parts, (self._code_of(statement).cell or 0, statement.end_lineno or 0))
        return sorted(found.values(), key=lambda one: -len(one.parts))

    def _top_level(self) -> Iterator[tuple[ast.stmt, ast.alias]]:
        for site in self._reader.sites:
            if isinstance(site.node, ast.alias) and self._scopes.parents[site.start] is self._scopes.root:
                yield site.start, site.node  # type: ignore[misc]

    def _find_meaning(self, word: str) -> Parts | None:
        meanings = {one.imported for one in self._scopes.bindings_of.get(word, ())}
        is_deleted = any(isinstance(name.ctx, ast.Del) for name in self._scopes.mentions.get(word, ()))
        only = meanings.pop() if len(meanings) == 1 and not is_deleted else None
        return parts_of(only) if only else None


def _attributes_after(start: ast.AST, node: ast.AST) -> int:
    count = 0
    while node is not start:
        if not isinstance(node, ast.Attribute):
            raise UnsafeError
        node, count = node.value, count + 1
    return count


def _statement(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.stmt:
    while not isinstance(node, ast.stmt):
        node = parents[node]
    return node


def _to_import(plan: Plan) -> int:
    """How many parts of the new name an import statement must have named."""
    new = plan.new[0]
    if new[0] != "jax" or new[1] not in _NOT_LOADED_BY_JAX:
        return 1
    return max(count for count in range(1, len(new) + 1) if plan.names.find(new[:count], count).lacking is None)
