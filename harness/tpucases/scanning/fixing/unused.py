"""Delete each import of something that is gone, if nothing uses it now."""

import ast
import contextlib

from ..source.uses import Site
from .draft import Draft, Mended
from .edits import UnsafeError
from .imports import Statement, import_edits
from .plans import Parts

_REGISTERED = "It also told `load_model` of its classes, so a saved model that has one needs `custom_objects`."


class Deletions:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._scopes = draft, draft.scopes
        self._deleted: set[ast.AST] = set()
        self.freed: set[ast.AST] = set()  # the mentions that this round has taken out

    def make(self, statement: Statement, sites: list[Site]) -> None:
        homes: dict[ast.alias, Parts] = {}
        mended, facts = [], self._draft.facts
        for site in sites:
            alias: ast.alias = site.node  # type: ignore[assignment]
            name = next((lack.name for lack in facts.lacks(site.use)[0]), None) or facts.dropped(site.use)
            word, dot, _ = (alias.asname or alias.name).partition(".")
            if not name or word == "*" or facts.may_lend(word):
                continue
            if self.freed.issuperset(self._draft.reader.readers_of(alias)):
                homes[alias] = (word,) if dot and self._needs_package(word) else ()
                mended.append(Mended(name, site.use.place_in(site.spot), "", self._note_on(name)))
        if homes:
            with contextlib.suppress(UnsafeError):
                code, is_needed = self._draft.code_at(sites[0]), self._is_last_of_block(statement)
                self._draft.accept(import_edits(statement, homes, code, is_needed), mended)
                if len(homes) == len(statement.names):
                    self._deleted.add(statement)

    def _note_on(self, name: str) -> str | None:
        loads = name.startswith("tensorflow_addons") and any(
            "load_model" in one.code for one in self._draft.reader.parts
        )
        return _REGISTERED if loads else None

    def _needs_package(self, word: str) -> bool:
        """`import a.b` also binds `a`, which may have no other import before its first use."""
        mentions = [self._place_of(name) for name in self._scopes.mentions.get(word, ())]
        plain = (
            self._place_of(node)
            for node, _ in self._scopes.bindings_of[word]
            if isinstance(node, ast.Import) and self._scopes.parents[node] is self._scopes.root
            if any((alias.name, alias.asname) == (word, None) for alias in node.names)
        )
        return bool(mentions) and min(mentions) <= min(plain, default=min(mentions))

    def _place_of(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        return self._draft.code_of(node).cell or 0, node.lineno

    def _is_last_of_block(self, statement: Statement) -> bool:
        parent = self._scopes.parents[statement]
        if parent is self._scopes.root:
            return False
        block = next(one for _, one in ast.iter_fields(parent) if isinstance(one, list) and statement in one)
        return all(one is statement or one in self._deleted for one in block)
