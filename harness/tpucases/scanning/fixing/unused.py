"""Delete each import of something that is gone, if nothing uses it now."""

import ast
import builtins
import contextlib
import re

from ..source.uses import Site
from .draft import Draft, Mended
from .edits import UnsafeError
from .imports import Statement, import_edits
from .plans import Parts

_ENCODING = re.compile(r"#.*coding[:=]")
_REGISTERED = "It also gave Keras the names that begin with `Addons>`, which a saved model or a string may hold."


class Deletions:
    def __init__(self, draft: Draft, preceded: set[ast.AST]) -> None:
        """`preceded` are the statements that get an import before them."""
        self._draft, self._scopes, self._preceded = draft, draft.scopes, preceded
        self._deleted: set[ast.AST] = set()
        self.freed: set[ast.AST] = set()  # the mentions that this round has taken out

    def make(self, statement: Statement, sites: list[Site]) -> None:
        homes: dict[ast.alias, Parts] = {}
        mended, facts = [], self._draft.facts
        for site in sites:
            alias: ast.alias = site.node  # type: ignore[assignment]
            name = next((lack.name for lack in facts.lacks(site.use)[0]), None) or facts.dropped(site.use)
            word, dot, _ = (alias.asname or alias.name).partition(".")
            if not name or self._draft.may_lend(word):
                continue
            if self.freed.issuperset(self._starred() if word == "*" else self._draft.reader.needs.readers_of(alias)):
                homes[alias] = (word,) if dot and self._needs_package(word) else ()
                mended.append(Mended(name, site.use.place_in(site.spot), "", self._note_on(name)))
        if homes:
            with contextlib.suppress(UnsafeError):
                code, is_needed = self._draft.code_at(sites[0]), self._is_needed(statement)
                self._draft.accept(import_edits(statement, homes, code, is_needed), mended)
                if len(homes) == len(statement.names):
                    self._deleted.add(statement)

    def _starred(self) -> list[ast.Name]:
        """The mentions that may need a `*` of a module that is gone, as no other is known to bring them."""
        sound = {site.start for site in self._draft.reader.sites if self._is_sound(site)}
        words = (
            self._scopes.mentions.keys() - self._scopes.bindings_of.keys() - {*dir(builtins), "get_ipython", "__file__"}
        )
        return [name for word in words for name in self._scopes.mentions[word] if name not in sound]

    def _is_sound(self, site: Site) -> bool:
        lacks, names = self._draft.lacks(site)
        return names is not None and all(lack.kind != "name" for lack in lacks)

    def _note_on(self, name: str) -> str | None:
        return (
            _REGISTERED if name.startswith("tensorflow_addons") and self._draft.mentions("load_model|Addons>") else None
        )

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

    def _is_needed(self, statement: Statement) -> bool:
        """As its block's last statement, or to keep a comment on the encoding from the first two lines."""
        parent = self._scopes.parents[statement]
        if parent is not self._scopes.root:
            block = next(one for _, one in ast.iter_fields(parent) if isinstance(one, list) and statement in one)
        elif (part := self._draft.reader.part_of(statement)).cell and part.code.startswith("\n"):  # as for `%%time`
            block = part.tree.body
        else:
            return statement.lineno < 3 and any(map(_ENCODING.search, self._draft.code_of(statement).lines[:9]))
        return self._preceded.isdisjoint(block) and all(one is statement or one in self._deleted for one in block)
