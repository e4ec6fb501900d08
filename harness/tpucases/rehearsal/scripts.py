"""Read a script or a notebook, and tell which framework it is written for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..base import TpucasesError
from ..child.core.rehearsal.messages import Cell
from ..frameworks import FRAMEWORKS, TENSORFLOW, Framework

MAX_BYTES = 256 * 2**20
# These only measure or hide what the rest of their cell does.
_WRAPPING_MAGIC = re.compile(r"\A(\s*)%%(time|timeit|capture|prun)\b.*")


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


@dataclass(frozen=True)
class Script:
    path: Path
    cells: list[Cell] | None
    text: str

    def framework(self) -> Framework:
        """It only chooses the environment. Once the script runs, whichever framework it imports is hooked."""
        return self.named_framework() or TENSORFLOW

    def named_framework(self) -> Framework | None:
        """None if its own text and the modules beside it do not tell."""
        lines = re.findall(r"^[ \t]*(?:import +(.*)|from +(\w+))", self.text, re.MULTILINE)
        imported = {name for line in lines for name in re.findall(r"(?:^|,) *(\w{1,200})", "".join(line))}
        beside = [path for name in imported if (path := self.path.with_name(f"{name}.py")).is_file()]
        text = "\n".join([self.text, *map(_text, beside), f"KERAS_BACKEND={os.environ.get('KERAS_BACKEND')}"])
        return next((one for one in FRAMEWORKS.values() if re.search(one.in_a_script, text, re.MULTILINE)), None)


def read_script(given: str | os.PathLike[str]) -> Script:
    path = Path(os.path.abspath(os.path.expanduser(given)))
    if path.suffix.lower() not in (".py", ".ipynb"):
        raise TpucasesError(f"{given} is neither a .py nor an .ipynb file. For a saved model, use `tpucases check`.")
    text = _text(path)
    if path.suffix.lower() == ".py":
        return Script(path, None, text)
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise TpucasesError(f"{given} is not a notebook in UTF-8, or is cut short: {error}. Save it again.") from error
    cells = [_cell(n, "".join(cell.source)) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"]
    return Script(path, cells, "\n".join(cell.source for cell in cells))


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TpucasesError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit. Clear its outputs.")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}.") from error


def _cell(number: int, source: str) -> Cell:
    from IPython.core.inputtransformer2 import TransformerManager

    source = _WRAPPING_MAGIC.sub(r"\1", source.replace("\r\n", "\n"))
    # IPython drops blank lines at the top, and a finding must name the line that the user sees.
    blank = source[: len(source) - len(source.lstrip())].count("\n")
    return Cell(number, "\n" * blank + TransformerManager().transform_cell(source), source)  # type: ignore[no-untyped-call]
