"""Run the script or the notebook as Python or Jupyter would, once it can do no harm."""

import contextlib
import io
import linecache
import os
import sys
import types
from typing import Any, Dict, List, Optional

from ..process.channel import Channel, this_environment
from ..process.messages import Note
from ..virtual_tpu.limits import guard_memory
from .ending import Ending
from .imports import Imports
from .messages import Orders, Printed, VariableSet
from .patching import replace
from .protection import protect
from .session import Session
from .shell import Shell
from .stand_ins import install_stand_ins
from .user_code import UserCode
from .user_files import cell_name

_MOST_LINES = 300
_LONGEST_LINE = 20_000  # the harness cuts it further, once its secrets are masked


def main(channel: Channel) -> None:
    request: Orders = channel.hear()
    gaps, refusal = protect(request)
    if refusal:
        channel.tell(refusal)
        return
    session = Session(request, channel)
    session.tell(this_environment({}))
    for gap in gaps:
        session.tell(Note(f"The script ran unprotected: {gap}."))
    advice = "Check it on a machine with more." if request.generated else "Try fewer --cores, or less data."
    guard_memory(lambda taken: session.give_up(f"The script took {taken}, and was stopped. {advice}"))
    code = UserCode(session)
    ending = Ending(session, code)
    sys.meta_path.insert(0, Imports(session, code))
    install_stand_ins(session)
    _tell_of_new_variables(session)
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(_Printer(session)), "utf-8", "backslashreplace", write_through=True, line_buffering=True
    )
    try:
        if request.generated:
            exec(request.generated, {"session": session, "channel": channel})
        elif request.cells is None:
            _run_file(code, [request.path, *request.arguments])
        else:
            _run_cells(session, code)
    except BaseException as error:
        ending.end(error)
    ending.end(None)


def _tell_of_new_variables(session: Session) -> None:
    def tell(real: Any, name: Any, value: Any) -> None:
        real(name, value)
        session.tell(VariableSet(os.fsdecode(name), os.fsdecode(value)))

    replace(os, "putenv", tell)


def _as_main(**names: Any) -> Dict[str, Any]:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(names)
    return vars(module)


def _run_file(code: UserCode, arguments: List[str]) -> Dict[str, Any]:
    path = os.path.abspath(arguments[0])
    with open(path, "rb") as file:
        compiled = code.compile(file.read(), path)
    sys.argv = arguments
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    names = _as_main(__file__=path)
    exec(compiled, names)
    return names


def _run_cells(session: Session, code: UserCode) -> None:
    request = session.request
    os.chdir(os.path.dirname(request.path))
    sys.path.insert(0, "")
    sys.argv = [request.path, *request.arguments]
    names = _as_main(display=print)
    notebook, arguments = sys.modules["__main__"], sys.argv

    def run_file(words: List[str]) -> Dict[str, Any]:
        try:
            return _run_file(code, words)
        except SystemExit as end:
            if end.code:
                raise
            return {}
        finally:
            sys.modules["__main__"], sys.argv = notebook, arguments

    shell = Shell(session, names, run_file)
    names["get_ipython"] = lambda: shell
    for cell in request.cells or ():
        name = cell_name(request.path, cell.number)
        # Where tracebacks and AutoGraph find a function's source.
        linecache.cache[name] = len(cell.source), None, cell.source.splitlines(True), name
        try:
            exec(code.compile(cell.code, name), names)
        except BaseException:
            for later in [one for one in request.cells or () if one.number > cell.number]:
                with contextlib.suppress(SyntaxError):  # only so that it is listed as not reached
                    code.compile(later.code, cell_name(request.path, later.number))
            raise


class _Printer(io.RawIOBase):
    """The script's standard output, line by line."""

    def __init__(self, session: Session) -> None:
        self._session, self._line, self._count = session, b"", 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> Optional[int]:
        if not self._session.is_scripts_process:
            return os.write(1, data)
        *lines, rest = (self._line + bytes(data)).split(b"\n")
        self._line = rest[-_LONGEST_LINE:]
        for line in lines:
            self._count += 1
            text = line.rstrip(b"\r").rpartition(b"\r")[2][:_LONGEST_LINE].decode(errors="replace")
            with contextlib.suppress(OSError):
                if self._count <= _MOST_LINES:
                    self._session.tell(Printed(text if self._count < _MOST_LINES else "[the rest is not shown]"))
        return len(data)
