"""Read a user's script or notebook."""

import re
from pathlib import Path

import msgspec

from .errors import TpucasesError

MAX_BYTES = 256 * 2**20
# These only measure or hide what the rest of their cell does.
_WRAPPING_MAGIC = re.compile(r"\A(\s*)%%(time|timeit|capture|prun)\b.*")
_CONTINUED_COMMAND = re.compile(r"^[ \t]*[!%](?:.*\\\n)+.*", re.MULTILINE)


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TpucasesError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit. Clear its outputs.")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}.") from error


def code_cells(text: str, name: object) -> dict[int, str]:
    """By their number among all cells, from 1."""
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise TpucasesError(f"{name} is not a notebook in UTF-8, or is cut short: {error}. Save it again.") from error
    sources = {n: "".join(cell.source) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"}
    return {n: _WRAPPING_MAGIC.sub(r"\1", source.replace("\r\n", "\n")) for n, source in sources.items()}


def as_python(source: str) -> str:
    """A cell with calls in place of its % and ! lines. Each line keeps the number that the user sees."""
    from IPython.core.inputtransformer2 import TransformerManager

    # IPython drops blank lines at the top, and joins a command's lines.
    blank = source[: len(source) - len(source.lstrip())].count("\n")
    source = _CONTINUED_COMMAND.sub(lambda found: found[0].replace("\\\n", " ") + "\n" * found[0].count("\n"), source)
    try:
        transformed: str = TransformerManager().transform_cell(source)  # type: ignore[no-untyped-call]
    except RuntimeError:  # it gives up after 500 such lines, and a notebook could not run that cell either
        return source
    return "\n" * blank + transformed
