"""The error that ended the script, or the last one that it caught itself."""

import ast
import builtins
import linecache
import re
import sys
import traceback
from typing import Any, List, Optional, Set, Tuple

from ..virtual_tpu.self_test import does_not_work
from .messages import Caught, ScriptEnded
from .session import Session
from .statements import Statement, located
from .user_files import OURS

_MACHINERY = re.compile(rf'  File "({re.escape(OURS)}/|<frozen importlib|[^"]*/(tensorflow/python|tf_keras/src)/)')
_NAME = "_tpucases_caught_"
_END_OF_DATA = ("StopIteration", "OutOfRangeError")
_OF_A_NAME, _OF_AN_ARGUMENT = (AttributeError, ImportError, NameError), (LookupError, TypeError)


def frames_of(error: BaseException) -> List[Tuple[str, int]]:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    # TensorFlow names the line inside a traced function in its message alone.
    return frames + [(file, int(line)) for file, line in re.findall(r'File "([^"\n]+)", line (\d+)', str(error))]


def is_ours(file: str) -> bool:
    """Not the modules that only pass on the script's loops, saves and imports: what fails there is its own call."""
    return file.startswith(OURS) and not file.endswith(("loops.py", "saves.py", "libraries.py"))


def stop_if_ours(session: Session, error: BaseException) -> None:
    """A hook that trips over the framework's insides says nothing of the script, whoever catches the error."""
    for one in (error, error.__cause__):
        if not isinstance(one, _OF_A_NAME + _OF_AN_ARGUMENT):
            continue
        file, number = [("", 0), *frames_of(one)][-1]
        if not is_ours(file):
            continue
        line = linecache.getline(file, number)
        # A line that hands on its caller's arguments fails as the caller's own call would have.
        is_the_callers = isinstance(one, _OF_AN_ARGUMENT) and re.search(r"[(,] ?\*", line)
        if not is_the_callers and not re.match(r"\s*raise\b", line):
            imported = [name for name in (*session.request.frameworks, "keras") if name in sys.modules]
            session.give_up(does_not_work({name: sys.modules[name].__version__ for name in imported}, one))


def described(session: Session, error: BaseException) -> ScriptEnded:
    frames = frames_of(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1))
    parts = traceback.format_exception(type(error), error, error.__traceback__)
    last = max((index for index, part in enumerate(parts) if part.startswith("  File ")), default=0)
    # The frame that raised stays, wherever it is: it tells a failure of the TPU's code from any other.
    shown = "".join(
        part for index, part in enumerate(parts) if not _MACHINERY.match(part) or (index == last and OURS not in part)
    )
    classes = [kind.__name__ for kind in type(error).__mro__]
    place, outermost = session.cause_of(error) or session.place(frames), session.place(frames[::-1])
    message = str(error)
    for folder, bucket in session.own_names.items():
        shown, message = shown.replace(folder, bucket), message.replace(folder, bucket)
    return ScriptEnded(shown, classes, place, message, not session.has_stepped, outermost, _earlier_classes(error))


def _earlier_classes(error: Any) -> List[str]:
    chain: List[BaseException] = []
    while error is not None and not any(error is one for one in chain):
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [kind.__name__ for one in chain[1:] for kind in type(one).__mro__]


class Catches:
    """The user's files are compiled with a call in each `except`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._error: Optional[BaseException] = None  # only until the first step, since it keeps its frames alive
        self._caught: Optional[ScriptEnded] = None
        self._steps = 0
        self._lacked: Set[Tuple[str, int]] = set()  # the lines of such handlers
        setattr(builtins, _NAME, self._note)

    def watch(self, handler: Any) -> None:
        """A function that is pickled for another process finds no such call there."""
        call = ast.parse(f"try: {_NAME}()\nexcept NameError: pass").body[0]
        handler.body.insert(0, located(call, handler))

    def has_lacked(self, one: Statement) -> bool:
        """Whether it is a `try` that has caught the lack of a file or a package."""
        return any((one.file, handler.lineno) in self._lacked for handler in getattr(one.node, "handlers", ()))

    def _note(self) -> None:
        error, session = sys.exc_info()[1], self._session
        if isinstance(error, (OSError, ImportError)) or type(error).__name__ == "NotFoundError":
            self._lacked.add((sys._getframe(1).f_code.co_filename, sys._getframe(1).f_lineno))
        if isinstance(error, Exception) and type(error).__name__ not in _END_OF_DATA:
            stop_if_ours(session, error)
            self._caught = ScriptEnded("", [type(error).__name__], session.place(frames_of(error)))
            self._steps = session.steps_run
            self._error = None if session.has_stepped else error

    def report(self) -> None:
        """Call it if the script has ended well."""
        if self._caught and self._steps == self._session.steps_run:
            self._session.tell(Caught(described(self._session, self._error) if self._error else self._caught))
