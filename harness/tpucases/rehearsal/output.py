"""Show what a rehearsed script prints. `|` marks its standard output, and `!` all else, its child processes' too."""

import collections
import re
from collections.abc import Callable

from ..base.masking import masked

_MOST_LINES, _LAST_LINES, _WIDEST = 300, 40, 1000
_LONGEST_KEPT = 64_000
# The frameworks log these at each start, about GPUs and processors that a TPU's host does not have.
_OF_THIS_MACHINE = re.compile(
    rb"WARNING: All log messages before absl|([IWE]\d{4} |\d{4}-\d\d-\d\d )[^\]]{0,200}"
    rb"(cuda\w+|computation_placer|cpu_feature_guard|py_utils|port)\.cc:\d+\]"
    rb"|=== Source Location Trace|external/\S+/cuda/"
)


def shown(line: str) -> str:
    """Of a progress bar, only its last state."""
    return masked(line.rstrip("\r").rpartition("\r")[2].replace("\b", "")).rstrip()[:_WIDEST]


class OtherOutput:
    """Its first lines as they come, and at the end its last ones, where an error would be."""

    def __init__(self, read: Callable[[], bytes], say: Callable[[str], None]) -> None:
        self._read, self._say = read, say
        self._unfinished, self._count = b"", 0
        self._last: collections.deque[bytes] = collections.deque(maxlen=_LAST_LINES)

    def show_new(self) -> None:
        *lines, rest = (self._unfinished + self._read()).split(b"\n")
        self._unfinished = rest[-_LONGEST_KEPT:]
        for line in lines:
            if line.strip() and not _OF_THIS_MACHINE.match(line):
                self._count += 1
                if self._count <= _MOST_LINES:
                    self._show(line)
                else:
                    self._last.append(line)

    def show_rest(self) -> None:
        self.show_new()
        if self._count > _MOST_LINES + _LAST_LINES:
            self._say("! [more is not shown]")
        for line in filter(bytes.strip, [*self._last, self._unfinished]):
            self._show(line)

    def _show(self, line: bytes) -> None:
        self._say(f"! {shown(line.decode(errors='replace'))}")
