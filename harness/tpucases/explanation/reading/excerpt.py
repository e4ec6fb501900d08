"""The part worth reading of a log that is long even without its repeats. Its size is bounded."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from ..parsing.lines import GAP, kind_of

BLOCK = 2**14
_FIRST, _LAST = 4, 8  # blocks that are always kept
# The last blocks that hold one of these are kept too, with the block before and the one after.
_MARKS = (
    (("most recent call last", "heck failed", "Killed", "\nF", ": F "), 3),
    (("Error:", "Exception"), 2),
    (("rror", "ERROR", "ailed", "\nE"), 1),
)
_NEW_ERRORS = 4  # so are the last that hold an error unlike any before it
# Of the other blocks, only the lines with these words are kept, and only a few that open alike.
_ERROR, _TROUBLE = ("rror", "ERROR", "heck failed"), ("ailed", "arning", "WARNING", "\nW")
_MOST_LINES, _MOST_ALIKE, _MOST_OPENINGS = 100, 3, 10_000
_LINE, _OPENING = 300, 4  # in characters, and in words


def excerpt(pieces: Iterable[str]) -> str:
    """A log of up to 192 kB whole. Of a longer one, its ends, its last errors, and the other troubles' lines."""
    first: dict[int, str] = {}
    last: deque[tuple[int, str]] = deque(maxlen=_LAST)
    marked: list[deque[dict[int, str]]] = [deque(maxlen=count) for _, count in _MARKS]
    marked.append(deque(maxlen=_NEW_ERRORS))
    waiting: list[dict[int, str]] = []  # the groups that still lack the block after their mark
    errors, troubles = _Troubles(_ERROR), _Troubles(_TROUBLE)
    for number, block in enumerate(_blocks(pieces)):
        if number < _FIRST:
            first[number] = block
        has_new_error = errors.read(number, block)
        if not troubles.is_full:
            troubles.read(number, block)
        while waiting:
            waiting.pop()[number] = block
        is_marked = [any(word in block for word in words) for words, _ in _MARKS]
        for has_mark, groups in zip([*is_marked, has_new_error], marked, strict=True):
            if last and has_mark:
                groups.append(dict([last[-1], (number, block)]))
                waiting.append(groups[-1])
        last.append((number, block))
    kept = first | dict(last) | {number: block for group in chain(*marked) for number, block in group.items()}
    parts: dict[int, str] = {}
    for number, _, line in sorted(errors.lines | troubles.lines):
        parts[number] = f"{parts.get(number, GAP[:-1])}\n{line}"
    parts |= {number: (GAP if number and number - 1 not in kept else "") + block for number, block in kept.items()}
    return "".join(parts[number] for number in sorted(parts)).strip()


class _Troubles:
    def __init__(self, words: tuple[str, ...]) -> None:
        self.lines: set[tuple[int, int, str]] = set()  # each with its block, and its place in that
        self._words = words
        self._openings: dict[tuple[str, ...], set[str]] = {}

    @property
    def is_full(self) -> bool:
        return len(self.lines) >= _MOST_LINES

    def read(self, number: int, block: str) -> bool:
        """Whether it has a new line, unlike all but a few before it."""
        if len(self._openings) > _MOST_OPENINGS:
            self._openings.clear()
        has_new = False
        for start, at, line in (found for word in self._words for found in _lines_with(word, block)):
            kind = kind_of(line[at:])
            alike = self._openings.setdefault(tuple(kind.split()[:_OPENING]), set())
            if kind not in alike and len(alike) < _MOST_ALIKE:
                alike.add(kind)
                has_new = True
                if self.is_full:
                    break
                self.lines.add((number, start, line))
        return has_new


def _lines_with(word: str, block: str) -> Iterator[tuple[int, int, str]]:
    """Where each starts, where in it the word does, and the line."""
    end = 0
    while (at := block.find(word, end) + 1) > 0:
        start = block.rfind("\n", (limit := max(at - _LINE, 0)), at) + 1 or limit
        end = found if (found := block.find("\n", at, at + _LINE)) >= 0 else at + _LINE
        yield start, max(block.rfind(" ", start, at), block.rfind(".", start, at), start) - start, block[start:end]


def _blocks(pieces: Iterable[str]) -> Iterator[str]:
    """Each but the first opens with a line end or a space where there is one, so that no mark is cut in two."""
    rest = ""
    for piece in pieces:
        text, start = rest + piece, 0
        while len(text) - start > BLOCK + 1024:
            cuts = (text.find(mark, start + BLOCK, start + BLOCK + 1024) for mark in "\n ")
            cut = next((cut for cut in cuts if cut >= 0), start + BLOCK)
            yield text[start:cut]
            start = cut
        rest = text[start:]
    yield rest
