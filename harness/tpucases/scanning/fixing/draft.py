"""One round of changes to one program: what each use needs, and the changes that have been accepted so far."""

import ast
import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..full_names import KERAS_TENSOR, Meanings
from ..releases.lookup import Lack
from ..releases.table import Names
from ..source.reader import ProgramReader
from ..source.uses import Place, Site, Use
from .calls import call_edits, keyword_edits
from .edits import Code, Edit, Edits, UnsafeError
from .plans import Plan, plan_for
from .stored import Stored

_OF_AN_OP = {
    r"\.h(df)?5\b": "A model with this op loads from a .keras file, or as weights, but not whole from an .h5 file.",
    r"""["']tf[._]\w""": "Its layer no longer has a name that begins with `tf`.",
}


class Mended(NamedTuple):
    name: str
    place: Place
    now: str
    note: str | None


class Facts(NamedTuple):
    """What only the whole project knows."""

    lacks: Callable[[Use], tuple[list[Lack], Names | None]]  # that the code is not ready for
    dropped: Callable[[Use], str | None]  # the name, if a library has dropped it
    followed: Callable[[Meanings], Meanings]  # through the user's own modules
    may_lend: Callable[[str], bool]


class Draft:
    def __init__(self, reader: ProgramReader, facts: Facts, stored: Stored, edits: Edits) -> None:
        self.reader, self.scopes, self.facts = reader, reader.resolver.scopes, facts
        self._stored, self._edits = stored, edits
        self._codes = {part.cell: Code(part) for part in reader.parts}
        self._plans = functools.cache(self._find_plans)
        self._is_imported = functools.cache(
            lambda word: all(one.imported for one in self.scopes.bindings_of.get(word, ()))
        )
        self.mentions = functools.cache(lambda pattern: any(re.search(pattern, part.code) for part in reader.parts))
        self.mended: list[Mended] = []

    def lacks(self, site: Site) -> tuple[list[Lack], Names | None]:
        return self.facts.lacks(self._use_at(site))

    def plans(self, site: Site) -> list[Plan]:
        return self._plans(self._use_at(site))

    def _use_at(self, site: Site) -> Use:
        """A name that was imported is reported only at its import, but its own call may need a change too."""
        use = site.use
        return use if use.is_new or not self._is_imported(getattr(site.start, "id", "")) else use._replace(is_new=True)

    def _find_plans(self, use: Use) -> list[Plan]:
        """What may mean several things gets no new name."""
        lacks, names = self.facts.lacks(use)
        found = [plan for lack in lacks if names and (plan := plan_for(lack, names))]
        return [plan for plan in found if not plan.new or len(use.meanings) == 1 or plan.lack.meaning.by_star]

    def may_lend(self, word: str) -> bool:
        return self.reader.needs.may_lend(word) or self.facts.may_lend(word)

    def mended_by(self, plan: Plan, site: Site) -> Mended:
        name, now, note = plan.description(site.use.keywords or ())
        notes = {**plan.rewrite.notes, **(_OF_AN_OP if plan.lack.keyword == KERAS_TENSOR else {})}
        note = " ".join([note, *(text for pattern, text in notes.items() if self.mentions(pattern))])
        note = note.replace("\n", " ").strip()
        return Mended(name, site.use.place_in(site.spot, plan.lack.keyword), now, note or None)

    def argument_edits(self, site: Site, plan: Plan) -> list[Edit]:
        code, keyword = self.code_at(site), plan.lack.keyword
        if site.call and plan.lack.kind == "keyword" and keyword:
            return keyword_edits(site.call, keyword, plan.rewrite.to, code)
        if (not plan.is_plain or plan.rewrite.by) and self._is_in_a_string(site.start):
            raise UnsafeError
        return call_edits(site.call, plan, code, self.reader.resolver, self.mentions)

    def accept(self, edits: Sequence[Edit], mended: Sequence[Mended]) -> None:
        """All or none."""
        for edit in edits:
            self._stored.require_as_parsed(edit)
        self._edits.add(edits)
        self.mended += mended

    def close(self) -> None:
        self.reader.resolver.close()
        vars(self.reader).clear()
        vars(self).clear()

    def code_at(self, site: Site) -> Code:
        return self._codes[site.spot[0]]

    def code_of(self, node: ast.AST) -> Code:
        return self._codes[self.reader.part_of(node).cell]

    def _is_in_a_string(self, node: ast.AST | None) -> bool:
        """Before Python 3.12, an f-string takes no quotes like its own, and its places may be wrong."""
        while isinstance(node, (ast.expr, ast.keyword, ast.comprehension)) and not isinstance(node, ast.JoinedStr):
            node = self.scopes.parents[node]
        return isinstance(node, ast.JoinedStr)
