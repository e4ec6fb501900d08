"""What a framework's hooks are handed: the request, the user's lines, and ways to report."""

import contextlib
import os
import pathlib
import re
import sys
import threading
from typing import Any, Callable, Dict, Iterable, Iterator, List, NoReturn, Optional, Set, Tuple

from ..process.messages import Message, Note, encode
from ..virtual_tpu.self_test import does_not_work
from .budget import Budget, Spent
from .hosts.host import Host
from .messages import Cell, Compiling, Lacking, Orders, Place, ScriptEnded, Shortened, StoodIn, TooLongInFull, Unsure
from .old_values import OldValues
from .recompiling import Recompiling
from .restarts.watch import Watch
from .user_files import main_stack, place_of

_FREE_PROGRAMS, _SHARE_OF_A_PROGRAM = 20, 1 / 50  # of one function; and of the budget, for each further one
_SHARE_OF_A_LIBRARYS_LOOP = 1.2
_STEPS_OF_A_TURN = 4  # so few are one slow turn of the user's loop, and not a library's


class Session:
    def __init__(self, request: Orders, channel: Any) -> None:
        self.request = request
        self.shell_variables = dict(os.environ)  # as they were before the script
        self.budget, self.recompiling = Budget(request.budget_steps, request.budget_seconds), Recompiling()
        self.old_values, self.host = OldValues(), Host(self)
        self.sources: Dict[str, Any] = {}  # of the user's files that have run
        self.steps_run = self.programs_met = 0
        self.stand_in_places: List[Optional[Place]] = []
        self.lacking_places: List[Optional[Place]] = []
        self.own_names: Dict[str, str] = {}  # by a scratch folder, the bucket that it stands for
        self.skipped_commands: List[str] = []  # of a notebook
        self.stop: Callable[[], Any] = lambda: self.end(ScriptEnded())  # in the middle of the script
        self.batch_gate: Any = None  # TensorFlow's, with which a loop that is cut passes over batches
        self.keras_step: Optional[str] = None  # such as train_step, while Keras runs one
        self.keras_version: Optional[str] = None  # of the Keras that last did
        self.made_up: Set[str] = set()  # the kinds of thing that stand-ins have made up so far
        self.on_skipped_download: List[Callable[[str], None]] = []  # each is given the shell's command
        self.on_end: List[Callable[[ScriptEnded], None]] = []  # for what can only be told once the script is over
        # Given an error, the user's line that caused it, where that is not the line that raised it.
        self.cause_of: Callable[[BaseException], Optional[Place]] = lambda _: None
        self.reporters: Dict[str, Any] = {}  # by framework, once it is hooked
        self.watch = Watch(self)
        self._keras_calls, self._keras_has_stepped = 0, False
        self._imported: Dict[str, Any] = {}
        self._import_hooks: Dict[str, List[Callable[[Any], None]]] = {}
        self._channel, self._pid, self._telling = channel, os.getpid(), threading.RLock()
        self._told: Set[bytes] = set()
        self.progressed()

    @property
    def is_scripts_process(self) -> bool:
        """A data loader's process does not speak for the script."""
        return os.getpid() == self._pid

    @property
    def has_real_values(self) -> bool:
        """Whether a step's inputs come from the user's own data and weights. A replayed result once did too."""
        return not (self.old_values.has_zeros or self.made_up)

    def tell(self, message: Message) -> None:
        if self.is_scripts_process:
            with self._telling:
                self._channel.tell(message)

    def ask(self, message: Message) -> Any:
        """Wait for the harness's answer. Only the script's process may ask."""
        with self._telling:
            return self._channel.ask(message)

    @contextlib.contextmanager
    def moving(self) -> Iterator[Any]:
        """Gives the way to the harness, for a fork to take over. No other thread tells anything meanwhile."""
        with self._telling:
            yield self._channel

    def speak_through(self, channel: Any) -> None:
        """This process runs the script, though it may be a fork."""
        self._channel, self._pid = channel, os.getpid()

    def tell_once(self, message: Message) -> None:
        if encode(message) not in self._told:
            self._told.add(encode(message))
            self.tell(message)

    def with_each_keras(self, hook: Callable[[Any], None]) -> None:
        """Call it with each Keras package that the script has imported, or imports later."""
        for name in ("keras", "tf_keras"):
            self.after_import(name, hook)

    def after_import(self, name: str, hook: Callable[[Any], None]) -> None:
        """Call it with the module, once that is imported."""
        if name in sys.modules and name not in self._import_hooks:  # as Python's own may be from the start
            self._imported[name] = sys.modules[name]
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

    def doubt_if_it_stops(self, reason: str) -> None:
        """The script was refused something. It may have another way, so only its end shows whether that mattered."""

        def tell(ended: ScriptEnded) -> None:
            self.tell_once(Unsure(reason) if ended.traceback or ended.before_any_step else Note(reason))

        self.on_end.append(tell)

    def stand_in(self, what: str, unchecked: str, *made_up: str, place: Optional[Place] = None) -> None:
        """Call it whenever the script is given something other than the real thing."""
        self.made_up.update(made_up)
        place = place or self.place()
        if place not in self.stand_in_places:
            self.stand_in_places.append(place)
        self.tell_once(StoodIn(what, unchecked, place, list(made_up)))

    def lacks(self, path: str, place: Optional[Place]) -> None:
        """Call it when the script looks for data in vain."""
        self.lacking_places.append(place or self.place())
        self.tell_once(Lacking(path, self.lacking_places[-1]))

    def compiling(self, name: str, shapes: List[List[int]]) -> None:
        """Call it for each new program, before `Accepted`, `Plan`, `Rejected` or `Unsupported`."""
        place = self.place()
        self.programs_met += 1
        self._keras_has_stepped |= self.keras_step is not None
        self.progressed()
        self.tell(Compiling(name, shapes, place))
        self.count_program(name, place)
        self.budget.pause()

    def count_program(self, name: str, place: Optional[Place]) -> None:
        """One that never stops making programs spends the budget too, and makes a training loop of any other."""
        if self.recompiling.met(name, place) > _FREE_PROGRAMS:
            self.budget.charge(_SHARE_OF_A_PROGRAM)
            self.steps_run += not name

    def ran(self, repeats: bool) -> None:
        """Call it for each step, executed or not. It is what tells a training loop from any other."""
        self.steps_run += 1
        self.old_values.note_launch()
        if not repeats:
            self.budget.pause()
            return
        self.budget.step()
        if self.request.in_full and self.budget.is_spent:
            self.tell(TooLongInFull())
            self.end(ScriptEnded())
        lately = Spent().plus(self.budget.spent, self._progress)
        if self.budget.share(lately) > _SHARE_OF_A_LIBRARYS_LOOP and lately.steps > _STEPS_OF_A_TURN:
            text = "The budget was spent in a library's loop, which cannot be cut, so the script was stopped."
            self.tell(Shortened(text, self.place()))
            self.stop()

    def called_keras(self) -> None:
        """A loop around `fit` or `predict` is bounded as one around a step is, and so is a model on the host."""
        self._keras_calls += 1
        self.ran(repeats=True)

    @property
    def has_stepped(self) -> bool:
        """A program that runs once may only make the weights, or try the device. A step comes again."""
        return self._keras_has_stepped or self.steps_run - self._keras_calls > self.programs_met

    def progressed(self) -> None:
        """The script is not stuck in a loop that cannot be left."""
        self._progress = self.budget.spent

    def place(self, frames: Optional[Iterable[Tuple[str, int]]] = None) -> Optional[Place]:
        """The innermost of these files and lines that is the user's own. By default, where the script is now."""
        frames = main_stack() if frames is None else list(frames)
        return next(filter(None, (place_of(*frame) for frame in reversed(frames))), None)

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
        for warning in self.recompiling.warnings():
            self.tell(warning)
        with contextlib.suppress(OSError):  # the script may have deleted it
            ended.folder = os.getcwd()
        self.tell(ended)
        os._exit(0)  # the interpreter's teardown would wait for the script's threads
