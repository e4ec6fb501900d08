"""One round of changes to one program: what each use needs, and the changes that have been accepted so far."""

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..releases.absences import written
from ..releases.lookup import Lack
from ..releases.table import Names
from ..source.uses import Place, ProgramReader, Site, Use
from .calls import call_edits, keyword_edits
from .edits import Code, Edit, Edits, UnsafeError
from .plans import Plan, note_for, plan_for
from .stored import Stored


class Mended(NamedTuple):
    name: str
    place: Place
    now: str
    note: str | None


class Facts(NamedTuple):
    """What only the whole project knows."""

    lacks: Callable[[Use], tuple[list[Lack], Names | None]]  # that the code is not ready for
    dropped: Callable[[Use], str | None]  # the name, if a library has dropped it
    may_lend: Callable[[str], bool]


class Draft:
    def __init__(self, reader: ProgramReader, facts: Facts, stored: Stored, edits: Edits) -> None:
        self.reader, self.scopes, self.facts = reader, reader.resolver.scopes, facts
        self._stored, self._edits = stored, edits
        self._codes = {part.cell: Code(part) for part in reader.parts}
        self.mended: list[Mended] = []

    def lacks(self, site: Site) -> tuple[list[Lack], Names | None]:
        """A name that was imported is reported only at its import, but its own call may need a change too."""
        use, word = site.use, getattr(site.start, "id", "")
        if not use.is_new and all(one.imported for one in self.scopes.bindings_of.get(word, ())):
            use = use._replace(is_new=True)
        return self.facts.lacks(use)

    def plans(self, site: Site) -> list[Plan]:
        """What may mean several things gets no new name."""
        lacks, names = self.lacks(site)
        found = [plan for lack in lacks if names and (plan := plan_for(lack, names))]
        return [plan for plan in found if not plan.new or len(site.use.meanings) == 1 or plan.lack.meaning.by_star]

    def argument_edits(self, site: Site, plan: Plan) -> list[Edit]:
        code, keyword = self.code_at(site), plan.lack.keyword
        if site.call and plan.lack.kind == "keyword" and keyword:
            return keyword_edits(site.call, keyword, plan.rewrite.to, code)
        if (not plan.is_plain or plan.rewrite.by) and self._is_in_a_string(site.start):
            raise UnsafeError
        return call_edits(site.call, plan, code, self.reader.resolver)

    def accept(self, edits: Sequence[Edit], mended: Sequence[Mended]) -> None:
        """All or none."""
        for edit in edits:
            self._stored.require_as_parsed(edit)
        self._edits.add(edits)
        self.mended += mended

    def code_at(self, site: Site) -> Code:
        return self._codes[site.use.place.cell]

    def code_of(self, node: ast.AST) -> Code:
        return self._codes[self.reader.context(node)[0].cell]

    def _is_in_a_string(self, node: ast.AST | None) -> bool:
        """Before Python 3.12, an f-string takes no quotes like its own, and its places may be wrong."""
        while isinstance(node, (ast.expr, ast.keyword, ast.comprehension)) and not isinstance(node, ast.JoinedStr):
            node = self.scopes.parents[node]
        return isinstance(node, ast.JoinedStr)


def mended_by(plan: Plan, site: Site) -> Mended:
    places, to = dict(site.use.keywords or ()), plan.rewrite.to
    if plan.new:
        now = written(".".join(plan.new[0]))
    elif plan.rewrite.by:
        now = "a list" if plan.lack.keyword in places else plan.rewrite.by
    else:
        now = f"{to}=" if to and plan.lack.keyword else to
    place = places.get(plan.lack.keyword or "", site.use.place)
    return Mended(plan.lack.name, place, now, note_for(plan, tuple(places)))
