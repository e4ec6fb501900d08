"""From a file's bytes to its text, in pieces, so that a large log is never held in memory."""

import codecs
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from ...base.errors import TpucasesError

MAX_BYTES = 512 * 2**20
PIECE = 2**18

_GZIP = b"\x1f\x8b"
# Not NUL, backspace or escape, which logs do hold.
_NOT_TEXT = re.compile("[\x02-\x06\x0e-\x1a\x1c-\x1f\x7f]")


def decoded(stream: BinaryIO, name: str) -> Iterator[str]:
    """A stream's text, in the encoding that its BOM names or else UTF-8. Invalid bytes are dropped."""
    blocks = _blocks(stream, name)
    first = next(blocks, b"")
    # Three bytes show a BOM. From four, it would also guess by where the NULs are.
    return codecs.iterdecode(itertools.chain([first], blocks), json.detect_encoding(first[:3]), errors="ignore")


def sliced(text: str) -> Iterator[str]:
    return (text[start : start + PIECE] for start in range(0, len(text), PIECE))


def require_within_limit(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TpucasesError(
            f"{name} is larger than {MAX_BYTES >> 20} MB, the limit for a log. Pass the part with the error, "
            "for example: zcat -f FILE | tail -c 100000000 | tpucases explain"
        )


def require_text(pieces: Iterator[str], name: str) -> Iterator[str]:
    first = next(pieces, "")
    head = first[:8192].replace("\0", "")
    odd = len(_NOT_TEXT.findall(head))
    if (first and not head) or odd > (len(head) / 50 if "\0" in first[:8192] else 2 + len(head) / 10):
        raise TpucasesError(f"{name} is binary, not a text log. If it is an archive, unpack it first.")
    return itertools.chain([first], pieces)


def _blocks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    first = stream.read(PIECE)
    if not first.startswith(_GZIP):
        yield first
        yield from _rest(stream, name, len(first))
        return
    packed = io.BytesIO(b"".join([first, *_rest(stream, name, len(first))]))
    try:
        with gzip.open(packed) as unpacked:
            # Unpacking is far quicker than reading, so one that is too large is refused before any of it is read.
            require_within_limit(unpacked.seek(MAX_BYTES + 1), f"{name}, unpacked,")
            unpacked.seek(0)
            yield from _rest(unpacked, name, 0)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TpucasesError(
            f"{name} is a gzip file that is damaged or cut short: {error}. "
            "To read what is left of it: zcat FILE | tpucases explain"
        ) from error


def _rest(stream: BinaryIO | gzip.GzipFile, name: str, size: int) -> Iterator[bytes]:
    while block := stream.read(PIECE):
        require_within_limit(size := size + len(block), name)
        yield block
