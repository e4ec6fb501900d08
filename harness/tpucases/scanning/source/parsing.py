"""From a file to syntax trees. Nothing is run."""

import ast
import bisect
import contextlib
import io
import re
import sys
import tokenize
import warnings
from pathlib import Path
from typing import NamedTuple

from ...base.errors import TpucasesError
from ...base.files import shown_name
from ...base.notebooks import as_python, code_cells, read_bytes, written_file
from ..result import Unread

MAX_CODE = 16 * 2**20  # characters in one file. Its tree takes some hundred times as many bytes.
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"
_UNDECODED = re.compile("[\udc80-\udcff]")
TOO_DEEP = "It is nested too deeply to be read. Split its longest expression or chain of `elif`."


class Part(NamedTuple):
    """A script, or one cell."""

    cell: int | None
    text: str
    code: str  # what was parsed, with calls in place of the magics
    tree: ast.Module
    wide: dict[int, list[int]]  # by line, where a character's further bytes stand
    writes: str = ""  # the file, for a cell that writes a module

    def column(self, line: int, offset: int) -> int:
        """From 0. The tree counts a column in bytes, and editors in characters."""
        return offset - bisect.bisect_left(self.wide[line], offset) if line in self.wide else offset


def parse(path: Path, data: bytes | None = None) -> tuple[list[list[Part]], list[Unread]]:
    """The file's own program, then each module that a cell writes. A cell that does not parse is left out.

    `data` stands for what the file holds.
    """
    name = shown_name(path)
    try:
        text = as_parsed(decoded(read_bytes(path) if data is None else data))
        if "\0" in text:
            return [], [Unread("It is not text in UTF-8. If it is in UTF-16, save it as UTF-8.", name)]
        cells = code_cells(text, "It").items() if is_notebook(path) else [(None, text)]
    except TpucasesError as error:
        return [], [Unread(str(error), name)]
    if sum(len(source) for _, source in cells) > MAX_CODE:
        return [], [Unread(f"It holds more than {MAX_CODE >> 20} MB of code, the limit. Split it.", name)]
    programs: list[list[Part]] = [[]]
    unread = []
    for cell, source in cells:
        source = as_parsed(source).replace("\r\n", "\n").replace("\r", "\n")
        if (
            cell is None and "%%" in source
        ):  # cells that were pasted into a script, each with its `%%time` or `%%writefile`
            source = re.sub(r"(?m)^%%\w.*", "", source)
        written = written_file(source)
        module = written[1] if written and written[0].endswith(".py") else None
        code = source if module is None else module
        try:
            part = Part(cell, code, *_parsed(code), written[0] if written and module is not None else "")
        except SyntaxError as error:
            reason = f"It does not parse in {_PYTHON}: {error.msg.rstrip('.')}."
            unread.append(Unread(reason, name, error.lineno, error.offset, cell))
        except (RecursionError, MemoryError):  # the parser's own stack is full
            unread.append(Unread(TOO_DEEP, name, cell=cell))
        else:
            if module is None:
                programs[0].append(part)
            else:
                programs.append([part])
    return programs, unread


def encoding_of(data: bytes) -> str:
    """The one that a comment declares, as for Python."""
    with contextlib.suppress(SyntaxError):  # its first lines are no UTF-8 either, or it is unknown
        return tokenize.detect_encoding(io.BytesIO(data).readline)[0].removesuffix("-sig")
    return "utf-8"


def decoded(data: bytes) -> str:
    return data.decode(encoding_of(data), "surrogateescape").removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")


def as_parsed(text: str) -> str:
    """Character for character, so that a column means the same in the stored file.

    A byte that is no UTF-8 is replaced, and so is the no-break space of code that was copied from a page.
    """
    if text.isascii():
        return text
    return _UNDECODED.sub("\N{REPLACEMENT CHARACTER}", text).replace("\N{NO-BREAK SPACE}", " ")


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def _parsed(text: str) -> tuple[str, ast.Module, dict[int, list[int]]]:
    """A script may have a notebook's lines too: Colab leaves them in the .py files that it exports."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with contextlib.suppress(SyntaxError):
            return text, ast.parse(text), _wide_bytes(text)
        code = as_python(text)
        return code, ast.parse(code), _wide_bytes(code)


def _wide_bytes(code: str) -> dict[int, list[int]]:
    lines = enumerate([] if code.isascii() else code.encode(errors="replace").split(b"\n"), 1)
    return {n: [at for at, byte in enumerate(line) if byte >> 6 == 0b10] for n, line in lines if not line.isascii()}
