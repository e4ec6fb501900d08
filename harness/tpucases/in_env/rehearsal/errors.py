"""The error that ended the script, or the last one that it caught itself."""

import ast
import builtins
import linecache
import re
import sys
import traceback
from typing import Any, List, Optional, Tuple

from ..virtual_tpu.self_test import does_not_work
from .messages import Caught, ScriptEnded
from .session import OURS, Session

_MACHINERY = re.compile(rf'  File "({re.escape(OURS)}/|<frozen importlib|[^"]*/(tensorflow/python|tf_keras/src)/)')
_NAME = "_tpucases_caught_"
_END_OF_DATA = ("StopIteration", "OutOfRangeError")
_OF_A_NAME, _OF_AN_ARGUMENT = (AttributeError, ImportError, NameError), (LookupError, TypeError)


def _frames(error: BaseException) -> List[Tuple[str, int]]:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    # TensorFlow names the line inside a traced function in its message alone.
    return frames + [(file, int(line)) for file, line in re.findall(r'File "([^"\n]+)", line (\d+)', str(error))]


def stop_if_ours(session: Session, error: BaseException) -> None:
    """A hook that trips over the framework's insides says nothing of the script, whoever catches the error."""
    for one in (error, error.__cause__):
        if not isinstance(one, _OF_A_NAME + _OF_AN_ARGUMENT):
            continue
        file, number = [("", 0), *_frames(one)][-1]
        if not file.startswith(OURS):
            continue
        line = linecache.getline(file, number)
        # A line that hands on its caller's arguments fails as the caller's own call would have.
        is_the_callers = isinstance(one, _OF_AN_ARGUMENT) and re.search(r"[(,] ?\*", line)
        if not is_the_callers and not re.match(r"\s*raise\b", line):
            imported = [name for name in (*session.request.frameworks, "keras") if name in sys.modules]
            session.give_up(does_not_work({name: sys.modules[name].__version__ for name in imported}, one))


def described(session: Session, error: BaseException) -> ScriptEnded:
    frames = _frames(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1))
    parts = traceback.format_exception(type(error), error, error.__traceback__)
    last = max((index for index, part in enumerate(parts) if part.startswith("  File ")), default=0)
    # The frame that raised stays, wherever it is: it tells a failure of the TPU's code from any other.
    shown = "".join(
        part for index, part in enumerate(parts) if not _MACHINERY.match(part) or (index == last and OURS not in part)
    )
    classes = [kind.__name__ for kind in type(error).__mro__]
    return ScriptEnded(
        shown, classes, session.place(frames), str(error), not session.has_stepped, session.place(frames[::-1])
    )


class Catches:
    """The user's files are compiled with a call in each `except`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._error: Optional[BaseException] = None  # only until the first step, since it keeps its frames alive
        self._caught: Optional[ScriptEnded] = None
        self._steps = 0
        setattr(builtins, _NAME, self._note)

    def watch(self, tree: Any) -> None:
        for handler in [node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)]:
            call = ast.Expr(ast.Call(ast.Name(_NAME, ast.Load()), [], []))
            handler.body.insert(0, ast.copy_location(call, handler))

    def _note(self) -> None:
        error, session = sys.exc_info()[1], self._session
        if isinstance(error, Exception) and type(error).__name__ not in _END_OF_DATA:
            stop_if_ours(session, error)
            self._caught = ScriptEnded("", [type(error).__name__], session.place(_frames(error)))
            self._steps = session.steps_run
            self._error = None if session.has_stepped else error

    def report(self) -> None:
        """Call it if the script has ended well."""
        if self._caught and self._steps == self._session.steps_run:
            self._session.tell(Caught(described(self._session, self._error) if self._error else self._caught))
