"""Point an import at a name's new home, where all its uses can then keep their spelling."""

import ast
import functools
from typing import NamedTuple

from ..releases.table import Names
from ..source.uses import Site
from .draft import Draft, Mended
from .edits import Edit, UnsafeError
from .imports import Statement, import_edits
from .plans import Parts


class _Redirection(NamedTuple):
    home: Parts
    edits: list[Edit]  # of the uses' arguments
    mended: list[Mended]


class Redirections:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._scopes = draft, draft.scopes
        self._found = functools.cache(self._find)
        self._words: set[str] = set()  # a notebook often repeats an import
        self.settled: set[ast.AST] = set()  # the mentions whose import has been redirected

    def make(self, statement: Statement, sites: list[Site]) -> bool:
        homes: dict[ast.alias, Parts] = {}
        edits, mended, words = [], [], set[str]()
        for site in sites:
            alias: ast.alias = site.node  # type: ignore[assignment]
            word, own = alias.asname or alias.name, next(iter(self._draft.plans(site)), None)
            if site.use.guard or not word.isidentifier() or (site.use.unused and not self._draft.may_lend(word)):
                continue
            plain = own.new[0] if own and own.new and own.is_plain else None
            names = self._draft.lacks(site)[1]
            if names and (found := self._found(word, min(site.use.meanings).parts, plain, bool(alias.asname), names)):
                homes[alias] = found.home
                mended += [self._draft.mended_by(own, site)] if own else []
                if word not in self._words | words:
                    edits += found.edits
                    mended += found.mended
                words.add(word)
        if not homes:
            return False
        try:
            self._draft.accept([*edits, *import_edits(statement, homes, self._draft.code_at(sites[0]), False)], mended)
        except UnsafeError:
            return False
        self.settled.update(name for word in words - self._words for name in self._scopes.mentions.get(word, ()))
        self._words |= words
        return True

    @functools.cached_property
    def _site_at(self) -> dict[ast.AST, Site]:
        return {site.start: site for site in reversed(self._draft.reader.sites)}

    def _find(self, word: str, old: Parts, plain: Parts | None, is_alias: bool, names: Names) -> _Redirection | None:
        """`plain` is the new home of the imported name itself, if that holds however it is used."""
        is_lent = self._draft.may_lend(word)
        if len({one.imported for one in self._scopes.bindings_of[word]}) > 1 or (is_lent and not plain):
            return None
        home, edits, mended, unmoved, is_module = plain, [], [], [], False
        for site in map(self._site_at.get, self._scopes.mentions.get(word, ())):
            plans = self._draft.plans(site) if site else []
            plan = next((one for one in plans if one.new and not one.lack.keyword), None)
            if not (site and plan):
                unmoved.append(site)
                continue
            new, after = plan.new[0], plan.lack.meaning.parts[len(old) :]
            home, is_module = home or new[: len(new) - len(after)], is_module or bool(after)
            if new != (*home, *after) or len(home) < 2:
                return None
            if not (home[-1] == word or is_lent or (is_alias and (home[-1] == old[-1] or not is_module))):
                return None  # the word would mislead
            try:
                edits += (own := self._draft.argument_edits(site, plan))
            except UnsafeError:
                return None
            mended += [self._draft.mended_by(plan, site)] if site.use.is_new or plan.lack.kind == "stub" or own else []
        if not home or len(home) < 2 or not (home[-1] == word or is_lent or is_alias):
            return None
        if names.find(home, len(home) - 1).lacking is not None:  # many a module of TensorFlow is only an attribute
            return None
        is_safe = all(self._may_stay(site, old, home) if site else plain for site in unmoved)
        return _Redirection(home, edits, mended) if is_safe else None

    def _may_stay(self, site: Site, old: Parts, home: Parts) -> bool:
        """A use that has no plan must be as it was: in order, or still missing so that a person sees it."""
        lacks, names = self._draft.lacks(site)
        is_there = bool(names and names.find((*home, *min(site.use.meanings).parts[len(old) :])).lacking is None)
        return is_there != any(lack.kind in ("name", "stub") for lack in lacks)
