"""From a job's ending to the cases that it shows, and to those that it only may."""

import re
from typing import NamedTuple

import msgspec

from .matching.case_index import Knowledge
from .matching.frameworks import OTHER_HARDWARE
from .matching.matcher import Choice, Hit, Matcher, choose, overlap
from .parsing import lines
from .parsing.ending import Ending, only_wraps
from .parsing.errors import Error
from .result import Role

# An error with these words came from that framework's own library, whichever framework the job is written in.
_RAISED_BY = {
    "tensorflow": re.compile(r"(?i)keras|\btf\.|'tensorflow|tensorflow\w{0,8}[./]python|\[Op:|ran out of data"),
    "jax": re.compile(r"(?i)mosaic|pallas|\bjax|flax|orbax"),
}


class Named(NamedTuple):
    hit: Hit
    role: Role
    error: Error


class Naming(NamedTuple):
    named: list[Named]  # the cause first
    candidates: list[Hit]  # with none named, the cases that fit but may not be it


class Namer:
    def __init__(self, knowledge: Knowledge, matcher: Matcher, framework: str | None, names_a_tpu: bool) -> None:
        self._knowledge, self._matcher, self._framework = knowledge, matcher, framework
        self._names_a_tpu = names_a_tpu

    def name(self, ending: Ending) -> Naming:
        """The innermost error decides. An error around it counts only if it puts the failure into known words."""
        inner, errors = ending.chain[0], [*ending.chain, *filter(None, [ending.around])]
        candidates: list[Hit] = []
        for error in errors:
            hits, is_sure = self.choice(error)
            if is_sure and not hits[0].has("consequence") and not (hits[0].has("hint") and error is not inner):
                return Naming(self._named(hits, error, ending), [])
            candidates += [hit for hit in hits if not hit.has("consequence")]
            if not is_sure and hits and not hits[0].has("guess"):
                break
        if inner.kind != "raised" or only_wraps(inner) or self.is_consequence(inner):
            for error in errors:
                hits, is_sure = self.choice(error)
                if is_sure and hits[0].has("consequence"):
                    return Naming(self._named(hits, error, ending), [])
                candidates += hits
        if inner.kind == "cut":  # its last lines may well be those that raised it
            candidates += self.choice(Error("plain", None, inner.before[-1000:])).hits
        return Naming([], list({hit.case: hit for hit in candidates}.values()))

    def is_consequence(self, error: Error) -> bool:
        return any(hit.has("consequence") for hit in self.choice(error).hits[:1])

    def is_a_cause(self, error: Error) -> bool:
        return self.known(error) is not None and not self.is_consequence(error)

    def known(self, error: Error) -> Hit | None:
        hits, is_sure = self.choice(error)
        return hits[0] if is_sure else None

    def choice(self, error: Error) -> Choice:
        hits = self._matcher.hits(error)
        matched = {hit.case for hit in hits}
        adapted = [self._for_framework(hit, error, matched) for hit in hits]
        return choose(adapted, lambda case: self._knowledge.distance(case, self._framework))

    def _for_framework(self, hit: Hit, error: Error, matched: set[str]) -> Hit:
        """It is only a guess if the case has no advice for this framework, or the error is from other hardware."""
        knowledge, marks = self._knowledge, hit.wording.marks
        case = knowledge.counterpart(hit.case, self._framework)
        if self._framework is None and knowledge.plain(case) in matched:
            case = knowledge.plain(case)
        owner = knowledge.entries[case].framework
        if not knowledge.advises(case, self._framework) and not _RAISED_BY[owner].search(error.line + hit.line):
            marks |= {"guess"}
        if not self._names_a_tpu and not knowledge.folder and OTHER_HARDWARE.search(error.message):
            marks |= {"guess"}
        return hit._replace(wording=msgspec.structs.replace(hit.wording, case=case, marks=marks))

    def _named(self, hits: list[Hit], error: Error, ending: Ending) -> list[Named]:
        first, *others = hits
        role: Role = "consequence" if first.has("consequence") else "cause"
        if error is ending.chain[0] and _was_survived(first, error):
            role = "also"
        named = {first.case: Named(first, role, error)}
        for hit in others:
            if self._knowledge.advises(hit.case, self._framework) and (beside := _role_beside(first, hit)):
                named[hit.case] = Named(hit, beside, error)
        for other in [*ending.chain, *ending.earlier]:
            if found := self.known(other):
                named.setdefault(found.case, Named(found, _minor(found) if other in ending.chain else "also", other))
        return list(named.values())


def _was_survived(hit: Hit, error: Error) -> bool:
    """A warning that is its case's whole symptom is not meant, although the job goes on after that too."""
    is_an_error = lines.RETRY.search(hit.line) or re.match(r"E\d{0,8} |ERROR", hit.line)
    progress = lines.Progress(error.message)
    return error.kind == "plain" and bool(is_an_error) and progress.went_on(hit.end, len(error.message))


def _role_beside(first: Hit, hit: Hit) -> Role | None:
    """None for a case that the evidence for the first leaves no room for."""
    if overlap(hit, first) and hit.has("consequence") == first.has("consequence"):
        return None if first.is_by_numbers else "alternative"
    return None if hit.has("guess") or (hit.has("fallback") and not hit.has("consequence")) else _minor(hit)


def _minor(hit: Hit) -> Role:
    return "consequence" if hit.has("consequence") else "also"
