"""A case's cause and fix, in the form that fits one log: its framework, and the words and numbers of its error."""

import re
from collections.abc import Sequence

from .. import catalog
from ..records import Results
from . import history
from .matching import sizes
from .matching.case_index import Knowledge
from .matching.frameworks import FRAMEWORKS
from .matching.matcher import Hit
from .parsing.errors import Error
from .result import Match, Role

_NEAR = 200  # characters after a match in which a word still belongs to it
_COUNTS = re.compile(r"with (\d{1,19}) values, but the requested shape has (\d{1,19})")


class Adviser:
    def __init__(self, knowledge: Knowledge, framework: str | None, versions: dict[str, str]) -> None:
        self._knowledge, self._framework, self._versions = knowledge, framework, versions
        self._baselines: Sequence[Results] | None = None

    def match(self, hit: Hit, role: Role, error: Error) -> Match:
        case = self._knowledge.case(hit.case)
        runs, version = history.recorded(case, self._recorded()), self._versions.get(case.framework)
        message = (error.before + error.message)[hit.start : hit.end + _NEAR]
        cause = _for_a_word(case, "Cause", message) or self._own(case, "Cause") or case.sections.get("Cause", "")
        if (counts := _COUNTS.search(hit.line)) and (reading := sizes.reading(*map(int, counts.groups()))):
            cause = f"{cause} {reading}"
        match = Match(
            case=case.id,
            role=role,
            line=hit.line,
            title=case.title,
            cause=cause,
            fix=case.sections.get("Fix", ""),
            diff=case.diff,
            tell_apart=case.sections.get("Tell apart"),
            unconfirmed=case.sections.get("Unconfirmed"),
            documented_only=case.documented_only,
            seen=history.on_version(runs, version),
            reproduced_on=list(dict.fromkeys(seen.version for seen in runs if seen.broken == "reproduced")),
            reproduce=history.command(case, runs, version, self._knowledge.folder),
            sources=case.sources,
            framework=case.framework,
        )
        if fix := _for_a_word(case, "Fix", message) or self._own(case, "Fix"):
            # The case's code and its runs show another fix than this one.
            shown = match._replace(fix=fix, diff=[], tell_apart=None, unconfirmed=None)
            return shown._replace(seen=[], reproduced_on=[], reproduce=None)
        pasteable = catalog.pasteable(case)
        return match._replace(code=pasteable.code, change=pasteable.change) if pasteable else match

    def tell_apart(self, name: str) -> str:
        """The one thing to look at, to see whether it is this case."""
        case = self._knowledge.case(name)
        return self._own(case, "Cause") or case.sections.get("Tell apart") or case.sections.get("Cause", "")

    def _own(self, case: catalog.Case, section: str) -> str | None:
        return case.sections.get(f"{section} in {FRAMEWORKS[self._framework].title}") if self._framework else None

    def _recorded(self) -> Sequence[Results]:
        """The baselines are the catalogue's, and say nothing of a user's case with the same id."""
        if self._baselines is None:
            self._baselines = [] if self._knowledge.folder else history.committed()
        return self._baselines


def _for_a_word(case: catalog.Case, section: str, message: str) -> str | None:
    """Of the paragraphs `Fix for WORD`, say, the one whose word comes first in the message."""
    opening = f"{section} for "
    headings = {heading.removeprefix(opening): text for heading, text in case.sections.items() if opening in heading}
    texts = {word.lower(): text for words, text in headings.items() for word in words.split(", ")}
    return next((texts[word] for word in re.findall(r"\w+", message.lower()) if word in texts), None)
