"""A file as it is stored. Edits to the parsed text are made there, and every other byte stays."""

import bisect
import functools
import itertools
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from ..source.parsing import as_parsed, encoding_of
from .edits import Code, Edit, UnsafeError

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|\Z)")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_CHARACTER = re.compile(r"\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\.|.")
_Splice = tuple[int, int, str]  # from where, up to where, and the new text


class _Notebook(msgspec.Struct):
    cells: list[msgspec.Raw]


class _Cell(msgspec.Struct):
    source: msgspec.Raw = msgspec.Raw(b'""')


class Stored:
    def __init__(self, data: bytes, is_notebook: bool) -> None:
        self._data, self._encoding = data, encoding_of(data)
        self._spans: dict[int | None, tuple[int, int]] = {
            None: (len(data) - len(data.removeprefix(BOM_UTF8)), len(data))
        }
        self._spans |= enumerate(_sources(data), 1) if is_notebook else ()
        self._same_from = functools.cache(self._find_same_from)
        self._lines: dict[int | None, list[str]] = {}

    def require_as_parsed(self, edit: Edit) -> None:
        """A magic's line is not, and nor is a cell that IPython has shifted."""
        code, start, end, _ = edit
        for line in range(code.line_at(start), code.line_at(max(start, end - 1)) + 1):
            if max(start - code.starts[line], 0) < self._same_from(code, line):
                raise UnsafeError

    def _find_same_from(self, code: Code, line: int) -> int:
        """The column from which the stored line is the parsed one. After `%time`, a statement stays where it is."""
        stored, parsed = self._lines_of(code.cell), code.lines[line]
        own = as_parsed(stored[line].rstrip("\r\n")) if line < len(stored) else ""
        if own == parsed or len(own) != len(parsed):
            return 0 if own == parsed else len(parsed) + 1
        return max(at for at, pair in enumerate(zip(own, parsed, strict=True)) if pair[0] != pair[1]) + 1

    def edited(self, edits: Mapping[Code, Sequence[Edit]]) -> bytes:
        pieces, done = [], 0
        for code in sorted(edits, key=lambda code: code.cell or 0):
            splices = _splices(self._lines_of(code.cell), code, edits[code])
            start, end = self._spans[code.cell]
            old = self._text_of(code.cell)
            new = _spliced(old, splices if code.cell is None else _in_json(old, splices))
            pieces += [self._data[done:start], new.encode(self._encoding, "surrogateescape")]
            done = end
        return b"".join([*pieces, self._data[done:]])

    def _text_of(self, cell: int | None) -> str:
        """A few encodings have two codes for one character. Such a file counts as empty, and is not edited."""
        data = self._data[slice(*self._spans[cell])]
        text = data.decode(self._encoding, "surrogateescape")
        return text if text.encode(self._encoding, "surrogateescape") == data else ""

    def _lines_of(self, cell: int | None) -> list[str]:
        if cell not in self._lines:
            text = self._text_of(cell)
            self._lines[cell] = _LINE.findall(text if cell is None else "".join(json.loads(text or '""')))
        return self._lines[cell]


def _splices(lines: list[str], code: Code, edits: Sequence[Edit]) -> Iterator[_Splice]:
    """In the stored text, whose line ends may be longer."""
    starts = [0, *itertools.accumulate(map(len, lines))]
    for _, start, end, new in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        first, last = code.line_at(start), code.line_at(end)
        if "\n" in new:
            endings = (line[len(line.rstrip("\r\n")) :] for line in (lines[first], lines[0]))
            new = new.replace("\n", next(filter(None, endings), "\n"))
        yield starts[first] + start - code.starts[first], starts[last] + end - code.starts[last], new


def _in_json(source: str, splices: Iterable[_Splice]) -> Iterator[_Splice]:
    """In a cell's source as JSON has it: one string, or a list with a string for each line."""
    strings = list(_STRING.finditer(source))
    starts = [0, *itertools.accumulate(len(json.loads(one[0])) for one in strings)]
    between = source[strings[0].end() : strings[1].start()] if strings[1:] else f",{source[1 : strings[0].start()]}"

    @functools.cache
    def characters(index: int) -> list[int]:
        return [one.start() for one in _CHARACTER.finditer(source, strings[index].start() + 1, strings[index].end())]

    def place(offset: int) -> int:
        index = min(bisect.bisect(starts, offset), len(strings)) - 1
        return characters(index)[offset - starts[index]]

    for start, end, new in _joined(splices):
        lines = [json.dumps(line, ensure_ascii=False)[1:-1] for line in re.split(r"(?<=\n)", new)]
        first, last = place(start), place(end)
        if last + 1 == strings[-1].end() and starts[-2] < end:  # a last line that is deleted leaves no ""
            if new.endswith("\n"):
                lines.pop()
            elif not new and start and start in starts:
                first = strings[starts.index(start) - 1].end() - 1
        yield first, last, (f'"{between}"' if source.startswith("[") else "").join(lines)


def _joined(splices: Iterable[_Splice]) -> list[_Splice]:
    """Those that touch become one."""
    found: list[_Splice] = []
    for start, end, new in splices:
        if found and found[-1][1] == start:
            start, _, before = found.pop()
            new = before + new
        found.append((start, end, new))
    return found


def _spliced(text: str, splices: Iterable[_Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in splices:
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _sources(data: bytes) -> list[tuple[int, int]]:
    """Where each cell's source stands. Nothing else of a notebook is decoded, and so nothing else is encoded again."""
    spans, at = [], 0
    data = data.decode(errors="surrogateescape").encode(errors="replace")  # of the same length
    for cell in msgspec.json.decode(data.removeprefix(BOM_UTF8), type=_Notebook).cells:
        at, source = data.index(cell, at), bytes(msgspec.json.decode(cell, type=_Cell).source)
        keys = re.compile(rb'"source"\s*:\s*').finditer(data, at, at := at + len(cell))
        found = [key.end() for key in keys if data.startswith(source, key.end())]
        # With several, one is in an output. The cell then counts as empty, and is not edited.
        spans.append((found[0], found[0] + len(source)) if len(found) == 1 else (0, 0))
    return spans


class Lines:
    """Which line of the first text a line of the edited one was."""

    def __init__(self, edits: Mapping[Code, Sequence[Edit]]) -> None:
        self._shifts: dict[int | None, list[tuple[int, int]]] = {}  # from a new line on, how far the lines have moved
        for code, some in edits.items():
            shifts = self._shifts[code.cell] = [(0, 0)]
            for _, start, end, new in sorted(some, key=lambda edit: edit.start):
                if more := new.count("\n") - code.text.count("\n", start, end):
                    shift = shifts[-1][1] + more
                    shifts.append((code.line_at(end) + 1 + shift, shift))

    def before(self, cell: int | None, line: int) -> int:
        shifts = self._shifts.get(cell, [(0, 0)])
        return line - shifts[bisect.bisect(shifts, line, key=lambda one: one[0]) - 1][1]
