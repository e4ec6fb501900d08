"""How a new name is written at one place: through an import that is there, or else through one that is added."""

import ast
import functools
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ..source.resolving import parts_of
from ..source.uses import Site
from .draft import Draft
from .edits import Edit, UnsafeError
from .imports import statement_before
from .plans import Parts, Plan

_OWNERS = (ast.Module, ast.FunctionDef)
_NOT_LOADED_BY_JAX = ("extend", "experimental", "example_libraries")


class Spelling(NamedTuple):
    text: str
    edits: list[Edit]  # that add an import


class _Visible(NamedTuple):
    """An import that has surely run, for the code after it in its function or its module."""

    word: str
    parts: Parts
    place: tuple[int, int]  # its cell and its line
    owner: ast.AST


class Speller:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._scopes = draft, draft.scopes
        self._only_means = functools.cache(self._find_meaning)
        self._added: dict[Edit, tuple[ast.AST, _Visible]] = {}  # each that was proposed, and what it stands before
        self._visible = sorted(self._imports(), key=lambda one: -len(one.parts))
        self._kept: set[Edit] = set()
        self.preceded: set[ast.AST] = set()  # the statements that have been given an import before them

    def spell(self, site: Site, plan: Plan) -> Spelling:
        if not isinstance(start := site.start, ast.Name):
            raise UnsafeError
        least = _to_import(plan)
        for word, parts in self._ways_in(site, start):
            for new in plan.new:
                if new[: len(parts)] == parts and len(parts) >= least:
                    return Spelling(".".join([word, *new[len(parts) :]]), [])
        return self._imported(start, plan.new[0], least)

    def keep(self, edits: list[Edit]) -> None:
        """Once they are accepted, so that no other use adds the same import."""
        self._kept.update(edits)
        for statement, visible in map(self._added.__getitem__, edits):
            self.preceded.add(statement)
            self._visible.append(visible)

    def _ways_in(self, site: Site, start: ast.Name) -> Iterator[tuple[str, Parts]]:
        """Each word that can be used here, with its meaning: first the one that the old name begins with."""
        own = self._draft.facts.followed(self._draft.reader.resolver.of(start))
        if len(own) == 1 and not min(own).by_star:
            yield start.id, min(own).parts
        place, owners = (site.spot[0] or 0, start.lineno), [site.start]
        while owner := self._scopes.parents.get(owners[-1]):
            owners.append(owner)
        yield from ((one.word, one.parts) for one in self._visible if one.place < place and one.owner in owners)

    def _imported(self, start: ast.Name, new: Parts, least: int) -> Spelling:
        """Just before what brought the old name, where it has the same scope and comes after the same settings."""
        reach, parents = self._scopes.reach(start), self._scopes.parents
        bindings = reach.bindings[reach.first : reach.last] if reach else self._scopes.stars[:1]
        if not bindings:
            raise UnsafeError
        statement = _statement(bindings[0].node, parents)
        owner, code = parents[statement], self._draft.code_of(statement)
        is_sure = len(bindings) == 1 or isinstance(owner, _OWNERS)  # and not in one branch of several
        if not (is_sure and isinstance(statement, (ast.Import, ast.ImportFrom, ast.Assign))):
            raise UnsafeError
        for word in ("tf", new[0]) if new[0] == "tensorflow" else new[:1]:
            if word not in self._scopes.bindings_of or (
                owner is self._scopes.root and self._only_means(word) == new[:1]
            ):
                edit = statement_before(statement, f"import {'.'.join(new[:least])}{' as tf' * (word == 'tf')}", code)
                # One in a branch serves no other use.
                place = (code.cell or 0, statement.lineno - 1) if isinstance(owner, _OWNERS) else (sys.maxsize, 0)
                self._added[edit] = statement, _Visible(word, new[:1], place, owner)
                return Spelling(".".join([word, *new[1:]]), [] if edit in self._kept else [edit])
        raise UnsafeError

    def _imports(self) -> Iterator[_Visible]:
        """If nothing in the file gives the word another meaning."""
        seen = set()
        for _, spot, statement, alias, _ in self._draft.reader.sites:
            if not isinstance(alias, ast.alias):
                break  # the imports come first
            word, owner = alias.asname or alias.name, self._scopes.parents[statement]
            if isinstance(owner, _OWNERS) and (word, owner) not in seen and (parts := self._only_means(word)):
                seen.add((word, owner))
                yield _Visible(word, parts, (spot[0] or 0, getattr(statement, "end_lineno", 0)), owner)

    def _find_meaning(self, word: str) -> Parts | None:
        meanings = {one.imported for one in self._scopes.bindings_of.get(word, ())}
        is_deleted = any(isinstance(name.ctx, ast.Del) for name in self._scopes.mentions.get(word, ()))
        only = meanings.pop() if len(meanings) == 1 and not is_deleted else None
        return parts_of(only) if only else None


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
