"""What a script was given in place of new values: an earlier result, an earlier batch, or zeros."""

import sys
from typing import Callable, Optional, Set, Tuple

from .messages import Place
from .user_files import is_users


class OldValues:
    def __init__(self) -> None:
        self.were_given = self.has_zeros = False
        self.replayed_calls = 0
        self.lines: Set[Tuple[str, int]] = set()  # the user's, at which a step was launched since the first
        self.stopped_fit_at: Optional[Place] = None  # by a callback, since then
        self.on_first: Callable[[], None] = lambda: None
        self._seconds_saved = 0.0

    @property
    def seconds_to_execute(self) -> Optional[float]:
        """The replayed calls, in CPU time. None if executing them would not make the run a whole one."""
        return None if self.has_zeros or not self.replayed_calls else self._seconds_saved

    def replayed(self, seconds: float) -> None:
        """`seconds` is the CPU time that executing the call would have taken."""
        self.replayed_calls += 1
        self._seconds_saved += seconds
        self.give()

    def give(self) -> None:
        if not self.were_given:
            self.were_given = True
            self.on_first()
            self.note_launch()

    def note_launch(self) -> None:
        """TensorFlow launches a step in a thread of its own, so each thread is asked where it is."""
        for frame in sys._current_frames().values() if self.were_given else ():
            while frame.f_back and not is_users(frame.f_code.co_filename):
                frame = frame.f_back
            self.lines.add((frame.f_code.co_filename, frame.f_lineno))
