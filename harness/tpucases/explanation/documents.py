"""Logs that are kept inside JSON: a notebook's outputs, Kaggle's log, and Cloud Logging's."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

import msgspec

from .reading.files import PIECE, sliced

_LOOKS_LIKE_JSON = re.compile(r'[\s\[,]*\{\s*"')
# The text of a cloud log's entry, or a line that is no part of the JSON.
_PAYLOAD = re.compile(rb'"(?:textPayload|message)": ?"([^"\\\n]*(?:\\.[^"\\\n]*)*)|\n[ \t]*([^\s\[\]{}"].*)')


class _Shown(msgspec.Struct, gc=False, rename=lambda name: f"text/{name}"):
    plain: str | list[str] = ""
    markdown: str | list[str] = ""
    html: str | list[str] = ""


class _Output(msgspec.Struct, gc=False):
    text: str | list[str] = ""
    data: _Shown | None = None
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class _Cell(msgspec.Struct, gc=False):
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


class _KaggleEntry(msgspec.Struct, gc=False):
    data: str


def printed(pieces: Iterator[str]) -> Iterator[str]:
    """What the program printed. A notebook's code is left out, because it may quote an error that it never met."""
    first = next(pieces, "").lstrip("\ufeff")
    pieces = itertools.chain([first], pieces)
    return _from_json(pieces) if _LOOKS_LIKE_JSON.match(first.replace("\0", "")) else pieces


def _from_json(pieces: Iterable[str]) -> Iterator[str]:
    document = bytearray()
    for piece in pieces:
        document += piece.replace("\0", "").encode(errors="ignore")
    try:
        parsed = msgspec.json.decode(document, type=_Notebook | list[_KaggleEntry])
    except (msgspec.DecodeError, RecursionError):
        # Cut short, or some other JSON, such as a cloud log's export. It reads as any text with escapes does.
        if b'"textPayload"' in document or b'"jsonPayload"' in document:
            yield from _joined(f"{(one[1] or one[2] or b'').decode()}\n" for one in _PAYLOAD.finditer(document))
            return
        blocks = (document[start : start + PIECE] for start in range(0, len(document), PIECE))
        yield from codecs.iterdecode(map(bytes, blocks), "utf-8")
        return
    del document
    yield from _joined(_outputs(parsed) if isinstance(parsed, _Notebook) else (entry.data for entry in parsed))


def _joined(texts: Iterable[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= PIECE:
            yield from sliced("".join(batch))
            batch, size = [], 0
    yield "".join(batch)


def _outputs(notebook: _Notebook) -> Iterator[str]:
    for cell in notebook.cells:
        for output in cell.outputs:
            yield from _lines(output.text)
            for shown in msgspec.structs.astuple(output.data) if output.data else ():
                yield from ["\n", *_lines(shown), "\n"]
            yield from (f"\n{line}\n" for line in output.traceback)
            last = "".join(output.traceback[-1:])
            # Colab saves the word `ignored` in place of the message.
            if output.ename and not (last and output.evalue and (output.evalue in last or output.evalue == "ignored")):
                yield f"\n{output.ename}: {output.evalue}\n"
        yield "\n"


def _lines(text: str | list[str]) -> list[str]:
    return [text] if isinstance(text, str) else text
