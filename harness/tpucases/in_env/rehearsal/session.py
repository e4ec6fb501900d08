"""What a framework's hooks are handed: the request, the user's lines, and ways to report."""

import contextlib
import functools
import os
import pathlib
import re
import sys
import threading
import time
import traceback
from typing import Any, Callable, Dict, Iterable, List, NoReturn, Optional, Set, Tuple

from ..process.channel import Channel
from ..process.messages import Message, Note, encode
from ..virtual_tpu.self_test import does_not_work
from .messages import (
    Cell,
    Compiling,
    Orders,
    Place,
    ScriptEnded,
    Shortened,
    StoodIn,
    Unsure,
    Warned,
)

_CELL = re.compile(r"(.*)\[cell (\d+)\]")
OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SHAPES_BEFORE_A_WARNING = 5
_STALE_SECONDS, _STALE_STEPS = 20, 50


class Session:
    def __init__(self, request: Orders, channel: Channel) -> None:
        self.request = request
        self.shell_variables = dict(os.environ)  # as they were before the script
        self.steps_run = self.programs_met = 0
        self.keras_step: Optional[str] = None  # such as train_step, while Keras runs one
        self.keras_version: Optional[str] = None  # of the Keras that last did
        self.made_up: Set[str] = set()  # the kinds of thing that stand-ins have made up so far
        self.gave_zeros = False  # whether a program has, in place of its results
        self.on_skipped_download: List[Callable[[str], None]] = []  # each is given the shell's command
        self.on_end: List[Callable[[ScriptEnded], None]] = []  # for what can only be told once the script is over
        self.reporters: Dict[str, Any] = {}  # by framework, once it is hooked
        self._keras_calls, self._keras_has_stepped = 0, False
        self._imported: Dict[str, Any] = {}
        self._import_hooks: Dict[str, List[Callable[[Any], None]]] = {}
        self._channel, self._pid, self._telling = channel, os.getpid(), threading.RLock()
        self._told: Set[bytes] = set()
        self._shapes: Dict[Tuple[str, str], int] = {}
        self.progressed()

    @property
    def is_scripts_process(self) -> bool:
        """A data loader's process does not speak for the script."""
        return os.getpid() == self._pid

    @property
    def has_real_values(self) -> bool:
        """Whether a step's inputs come from the user's own data and weights. A replayed result once did too."""
        return not (self.gave_zeros or self.made_up)

    def tell(self, message: Message) -> None:
        if self.is_scripts_process:
            with self._telling:
                self._channel.tell(message)

    def tell_once(self, message: Message) -> None:
        if encode(message) not in self._told:
            self._told.add(encode(message))
            self.tell(message)

    def with_each_keras(self, hook: Callable[[Any], None]) -> None:
        """Call it with each Keras package that the script has imported, or imports later."""
        for name in ("keras", "tf_keras"):
            self.after_import(name, hook)

    def after_import(self, name: str, hook: Callable[[Any], None]) -> None:
        """Call it with the module, once that is imported. The first hook for a name must come before the import."""
        self._import_hooks.setdefault(name, []).append(hook)
        if name in self._imported:
            hook(self._imported[name])

    def awaits(self, name: str) -> bool:
        return name in self._import_hooks

    def imported(self, name: str, module: Any) -> None:
        self._imported[name] = module
        for hook in list(self._import_hooks[name]):
            try:
                hook(module)
            except Exception as error:
                self._hook_failed(name, module, error)

    def _hook_failed(self, name: str, module: Any, error: Exception) -> None:
        """A script may import the other framework too, as for its data, and does not need our hooks there."""
        reason = does_not_work({name: getattr(module, "__version__", "")}, error)
        if name in self.request.frameworks and self.request.framework not in ("", name):
            self.tell(Note(reason))
        else:
            self.give_up(reason)

    def give_up(self, reason: str) -> NoReturn:
        """The rehearsal cannot go on, through no fault of the script's."""
        self.tell(Unsure(reason))
        self.end(ScriptEnded())

    def stand_in(self, what: str, unchecked: str, *made_up: str, place: Optional[Place] = None) -> None:
        """Call it whenever the script is given something other than the real thing."""
        self.made_up.update(made_up)
        self.tell_once(StoodIn(what, unchecked, place or self.place(), list(made_up)))

    def compiling(self, name: str, shapes: List[List[int]]) -> None:
        """Call it for each new program, before `Accepted`, `Plan`, `Rejected` or `Unsupported`."""
        place = self.place()
        self.programs_met += 1
        self._keras_has_stepped |= self.keras_step is not None
        self.progressed()
        self.tell(Compiling(name, shapes, place))
        count = self._shapes[name, repr(place)] = self._shapes.get((name, repr(place)), 0) + 1
        if count == _SHAPES_BEFORE_A_WARNING:
            text = f"{name} has become a new program {count} times, and goes on so. A TPU compiles each of them."
            self.tell(Warned("recompiles", text, place))

    def ran(self) -> None:
        """Call it for each step on the TPU, executed or not. It is what tells a training loop from any other."""
        self.steps_run += 1
        steps, since = self._progress
        if self.steps_run - steps > _STALE_STEPS * self.request.steps and time.monotonic() - since > _STALE_SECONDS:
            place = self.place()
            after = [Place(place.file, place.line + 1, place.cell)] if place else []
            self.tell(Shortened("A library's loop showed no new program, so the script was stopped.", place, after))
            self.end(ScriptEnded())

    def called_keras(self) -> None:
        """A loop around `fit` or `predict` is bounded as one around a step is."""
        self._keras_calls += 1
        self.ran()

    @property
    def has_stepped(self) -> bool:
        """A program that runs once may only make the weights, or try the device. A step comes again."""
        return self._keras_has_stepped or self.steps_run - self._keras_calls > self.programs_met

    def progressed(self) -> None:
        """The script is not stuck in a loop that cannot be left."""
        self._progress = self.steps_run, time.monotonic()

    def place(self, frames: Optional[Iterable[Tuple[str, int]]] = None) -> Optional[Place]:
        """The innermost of these files and lines that is the user's own. By default, where the script is now."""
        if frames is None:
            stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
            frames = [(frame.f_code.co_filename, line) for frame, line in stack][::-1]
        for file, line in reversed(list(frames)):
            cell = _CELL.fullmatch(file)
            if cell or is_users(file):
                return Place(cell[1], line, int(cell[2])) if cell else Place(file, line)
        return None

    def mention_of(self, pattern: str) -> Optional[Place]:
        """The first line of the script or the notebook that has this pattern before any comment."""
        request = self.request
        if request.generated:
            return None
        cells = request.cells or [Cell(0, "", pathlib.Path(request.path).read_text("utf-8", "replace"))]
        for cell in cells:
            for number, line in enumerate(cell.source.split("\n"), 1):
                if re.search(pattern, line.partition("#")[0]):
                    return Place(request.path, number, cell.number or None)
        return None

    def end(self, ended: ScriptEnded) -> NoReturn:
        while self.on_end:
            with contextlib.suppress(Exception):  # the answer stands without it
                self.on_end.pop()(ended)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # the script may have closed or replaced it
                stream.flush()
        self.tell(ended)
        os._exit(0)  # the interpreter's teardown would wait for the script's threads


def cell_name(path: str, number: int) -> str:
    return f"{path}[cell {number}]"


@functools.lru_cache(maxsize=None)
def is_users(file: str) -> bool:
    """Any file that is neither installed, nor ours, nor generated."""
    installed = re.search(r"/(site|dist)-packages/|/__autograph_generated", file)
    library = file.startswith((os.path.dirname(os.__file__) + os.sep, os.path.dirname(OURS) + os.sep))
    return os.path.isabs(file) and not installed and not library
