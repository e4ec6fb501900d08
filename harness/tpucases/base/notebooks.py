"""Read a user's script or notebook, and turn its magics, the `%` and `!` lines, into Python.

`scan` parses that Python and `rehearse` runs it, so the two agree on what each line is. A magic becomes the call that
IPython would make of it, and in_env/rehearsal/shell.py answers those calls. IPython itself reads only its rarer syntax:
it is slow to import, reads a cell again for each magic in it, and moves lines.
"""

import ast
import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import msgspec

from .errors import TpucasesError

MAX_BYTES = 256 * 2**20
_LONGEST_OUTPUT, _MOST_OUTPUTS = 50_000, 20  # characters, and outputs of one cell
_MOST_FOR_IPYTHON = 20_000  # characters

# These only measure or hide what the rest of their cell does.
_WRAPPING_MAGICS = re.compile(r"\A(?:\s*%%(?:time|timeit|capture|prun)\b.*$)+", re.MULTILINE)
_CELL_MAGIC = re.compile(r"(?P<blank>\s*)%%(?P<name>\S*)(?P<line>.*)\n?(?P<body>(?s:.*))")
_BARE_MAGIC = re.compile(r"(\s*)((?:pip3?|conda|cd|ls|pwd|cat|cp|mv|rm|mkdir|env) .*\s*)")  # IPython supplies the %
_BARE_INSTALL = r"(?:(?:python3? -m |uv )?pip3?|conda) +(?:-\S+ +)*(?:un)?install "  # which is never Python
_BEFORE_A_MAGIC = r"(?P<before>[ \t]*(?P<target>\w(?:[\w., ]|\[[^][\n]*\])*= *)?)"
_LINE_MAGIC = re.compile(_BEFORE_A_MAGIC + rf"(?P<sign>!!?|%|(?={_BARE_INSTALL}))(?P<line>(?:.*\\\n)*.*)")
_TIMER = re.compile(
    _BEFORE_A_MAGIC + r"(?P<timer>%(?:time|timeit|prun)\b *(?:-[nrpslTD] ?\S+ +|-[oqtc] +)*)"
    r"(?P<keyword>(?:for|while|with|if)\b)?"
)
# All that decides where a statement ends: strings, comments, joined lines, brackets and line ends.
_TOKEN = re.compile(
    r"""(?P<long>'{3}|"{3})(?:\\.|[^\\])*?(?:(?P=long)|\\?\Z)|(?P<short>['"])(?:\\.|[^\\\n])*?(?:(?P=short)|$|\\\Z)"""
    r"|#[^\n]*|\\\n|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<end>\n)",
    re.DOTALL | re.MULTILINE,
)
# Help, a pasted prompt, a call without brackets, and a cell that is indented as a whole.
_RARER = re.compile(r"^[ \t]*([?/,;]|>>> |In \[)|\?$|\A\n*[ \t]", re.MULTILINE)
# What pandas and NumPy show of data: a table, a shape, or a list of columns.
_OF_DATA = re.compile(r"<table|\(\d+,|Data columns|dtype[:=]|^ +\S.*\n(?:.*\n)?\d+ ", re.MULTILINE)


class _Forms(msgspec.Struct):
    html: str | list[str] = msgspec.field(default="", name="text/html")
    plain: str | list[str] = msgspec.field(default="", name="text/plain")


class _Output(msgspec.Struct):
    text: str | list[str] = ""
    data: _Forms = msgspec.field(default_factory=_Forms)


class _RunCell(msgspec.Struct):
    outputs: list[_Output] = []


class _RunNotebook(msgspec.Struct):
    cells: list[_RunCell]


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def read_text(path: Path) -> str:
    return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig", "replace").read()


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TpucasesError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit. Clear its outputs.")
        return path.read_bytes()
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}.") from error


def code_cells(text: str, name: object) -> dict[int, str]:
    """By their number among all cells, from 1."""
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise TpucasesError(f"{name} is not a notebook in UTF-8, or is cut short: {error}. Save it again.") from error
    sources = {n: "".join(cell.source) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"}
    return {n: _unwrapped(source.replace("\r\n", "\n")) for n, source in sources.items()}


def saved_outputs(text: str) -> dict[int, list[str]]:
    """By a cell's number, those of its outputs that may describe data. Broken ones are as good as none."""
    try:
        cells = msgspec.json.decode(text, type=_RunNotebook).cells
    except (msgspec.DecodeError, RecursionError):
        return {}
    texts = {n: map(_as_text, cell.outputs[:_MOST_OUTPUTS]) for n, cell in enumerate(cells, 1)}
    return {n: list(filter(_OF_DATA.search, some)) for n, some in texts.items()}


def _as_text(output: _Output) -> str:
    html = "".join(output.data.html)
    text = html if "<table" in html else "".join(output.text or output.data.plain)
    return text[:_LONGEST_OUTPUT].replace("\r\n", "\n")


def _unwrapped(source: str) -> str:
    return _WRAPPING_MAGICS.sub(lambda found: "\n" * found[0].count("\n"), source)


def written_file(source: str) -> tuple[str, str] | None:
    """The name and the text of the file that a `%%writefile` cell writes. Each line keeps its number in the cell."""
    magic = _CELL_MAGIC.match(source)
    if not magic or magic["name"] not in ("writefile", "file") or not (words := magic["line"].split()):
        return None
    return words[-1].strip("'\""), "\n" * source.count("\n", 0, magic.start("body")) + magic["body"]


def as_python(source: str) -> str:
    """A cell with calls in place of its magics. The rest keeps the line and the column that the user sees."""
    if magic := _CELL_MAGIC.match(source):
        body = magic["body"].removesuffix("\n") + "\n" if magic["body"] else ""
        return "\n" * magic["blank"].count("\n") + _call("run_cell_magic", magic["name"], magic["line"].strip(), body)
    if (bare := _BARE_MAGIC.fullmatch(source)) and not _is_python(source):
        source = f"{bare[1]}%{bare[2]}"
    code = "".join(_statements(source))
    if len(code) > _MOST_FOR_IPYTHON or not _RARER.search(code) or _is_python(code):
        return code
    from IPython.core.inputtransformer2 import TransformerManager

    blank = code[: len(code) - len(code.lstrip())].count("\n")  # which IPython drops
    with contextlib.suppress(RuntimeError):  # it gives up after 500 such lines, as it would in a notebook
        code = "\n" * blank + TransformerManager().transform_cell(code)  # type: ignore[no-untyped-call]
    return code


def _statements(source: str) -> Iterator[str]:
    """Only a statement can be a magic: inside a string or brackets, `%` and `!` are Python's."""
    at = 0
    while at < len(source):
        if timer := _TIMER.match(source, at):  # what it times stays where it is, as plain code
            opening = timer["keyword"] or ("" if timer["target"] else "pass;")
            yield timer["before"] + opening.ljust(timer.end() - timer.start("timer"))
            at = timer.end()
        elif magic := _LINE_MAGIC.match(source, at):
            line = magic["line"].replace("\\\n", " ").rstrip()
            if magic["sign"] == "%":
                call = _call("run_line_magic", *line.partition(" ")[::2])
            else:
                call = _call("getoutput" if magic["target"] or magic["sign"] == "!!" else "system", line)
            yield magic["before"] + call + "\n" * magic["line"].count("\n")
            at = magic.end()
        else:
            start, at = at, _end_of_statement(source, at)
            yield source[start:at]


def _end_of_statement(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        depth += bool(token["open"]) - bool(token["close"])
        if token["end"] and depth <= 0:
            return token.end()
    return len(source)


def _call(method: str, *arguments: str) -> str:
    return f"get_ipython().{method}({', '.join(map(repr, arguments))})"


def _is_python(code: str) -> bool:
    with warnings.catch_warnings(), contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        warnings.simplefilter("ignore")
        return bool(ast.parse(code))
    return False
