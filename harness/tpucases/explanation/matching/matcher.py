"""The wordings that fit one error, and the case that they single out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..parsing import lines
from ..parsing.errors import Error
from ..wordings import Wording
from .frameworks import Signs
from .patterns import squeezed
from .sizes import FITS

# A real error has the words of a dozen wordings. A text made of all their words must not take a second.
_MOST_RUN = 120


class Hit(NamedTuple):
    wording: Wording
    start: int
    end: int
    line: str

    @property
    def case(self) -> str:
        return self.wording.case

    @property
    def is_by_numbers(self) -> bool:
        return self.has("images") or self.has("batches")

    def has(self, mark: str) -> bool:
        return mark in self.wording.marks


class Matcher:
    """For one log."""

    def __init__(self, wordings: Sequence[Wording], stated_framework: str | None, text: str) -> None:
        """`text` holds every error that it will be asked about."""
        letters = squeezed(text)
        self._wordings = [wording for wording in wordings if _has_words(wording, letters)]
        self._stated = stated_framework
        self._known: dict[Error, list[Hit]] = {}

    def hits(self, error: Error) -> list[Hit]:
        """A match may begin in what leads up to the error, but must reach its message."""
        if error not in self._known:
            text = error.before + error.message
            letters, own = squeezed(text), squeezed(error.message)
            signs = Signs(text, self._stated)
            possible = [wording for wording in self._wordings if _has_words(wording, letters)]
            run = sorted(possible, key=lambda wording: _first_word(wording, own))[:_MOST_RUN]
            self._known[error] = [hit for wording in run for hit in _first(wording, text, len(error.before), signs)]
        return self._known[error]


def _has_words(wording: Wording, letters: bytes) -> bool:
    return all(any(word in letters for word in group) for group in wording.required)


def _first_word(wording: Wording, letters: bytes) -> int:
    places = (letters.find(word) for group in wording.required[:1] for word in group)
    return min((place for place in places if place >= 0), default=len(letters))


def _first(wording: Wording, text: str, opening: int, signs: Signs) -> list[Hit]:
    start = 0
    while start <= len(text) and (found := wording.regex.search(text, start)):
        if found.end() > opening and _counts(wording, found, signs):
            begin = max(found.start(), opening)
            return [Hit(wording, begin, found.end(), lines.line_at(text, begin, found.end()))]
        start = max(found.start() + 1, min(found.end(), opening))
    return []


def _counts(wording: Wording, found: re.Match[str], signs: Signs) -> bool:
    if not found[0].strip() or ("common" in wording.marks and not signs.allow(wording.frameworks, *found.span())):
        return False
    numbers = _numbers(found)
    return all(len(numbers) == 2 and fits(*numbers) for mark, fits in FITS.items() if mark in wording.marks)


def _numbers(found: re.Match[str]) -> tuple[int, ...]:
    texts = ((text or "").replace("\n", "") for text in found.groups())
    return tuple(int(text) for text in texts if text.isdecimal() and len(text) < 20)


class Choice(NamedTuple):
    """The cases that fit one error, each once, the likeliest first."""

    hits: list[Hit]
    is_sure: bool  # whether the evidence tells the first from the others


def choose(hits: Iterable[Hit], distance: Callable[[str], int]) -> Choice:
    """`distance` is least for a case that is written for the log's framework."""
    hits = list(hits)

    def likelihood(hit: Hit) -> tuple[int, ...]:
        weakness = 3 if hit.has("guess") else 2 if hit.has("hint") else 1 if hit.has("consequence") else 0
        return weakness, hit.has("fallback"), not hit.is_by_numbers

    def order(hit: Hit) -> tuple[int, ...]:
        """Of two messages the first is the cause. Of one message, the wording that spells out more fits better."""
        start = min(one.start for one in hits if overlap(one, hit) and likelihood(one) == likelihood(hit))
        spelled_out = sum(min(map(len, words)) for words in hit.wording.required)
        return *likelihood(hit), start, distance(hit.case), -spelled_out, hit.start - hit.end

    best: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (order(hit), hit.case)):
        best.setdefault(hit.case, hit)
    ranked = list(best.values())
    is_tied = len(ranked) > 1 and order(ranked[0]) == order(ranked[1])
    return Choice(ranked, bool(ranked) and not is_tied and not ranked[0].has("guess"))


def overlap(one: Hit, other: Hit) -> bool:
    return one.start < other.end and other.start < one.end
