"""The time that counts against a deadline. A process that is only waiting for a CPU is not hung."""

import contextlib
import glob
import time
from typing import Dict, Tuple

from .linux import children

POLL_SECONDS = 0.5


class Clock:
    """Wall time, less what a process and its descendants spent queueing for a CPU. Off Linux it is wall time."""

    def __init__(self, pid: int, limit: float) -> None:
        self._pid, self._limit = pid, limit
        self._threads: Dict[str, Tuple[float, float]] = {}  # kept, because a thread's figures go when it ends
        self._started = self._sampled = time.monotonic()
        self._before = self._now = self._sample()

    def left(self) -> float:
        """Call it every `POLL_SECONDS`, or more often."""
        now = time.monotonic()
        if now - self._sampled >= POLL_SECONDS or now - self._started >= self._limit:
            self._sampled, self._now = now, self._sample()
        wall, (ran, queued) = now - self._started, (a - b for a, b in zip(self._now, self._before))
        # Many threads can queue for more than the wall time between them, so the CPU time that they got counts too.
        return self._limit - max(wall - queued, min(wall, ran))

    def _sample(self) -> Tuple[float, float]:
        by_parent, pending = children(), [self._pid]
        while pending:
            pid = pending.pop()
            pending += by_parent.pop(pid, [])
            for path in glob.glob(f"/proc/{pid}/task/*/schedstat"):
                with contextlib.suppress(OSError, ValueError), open(path) as file:
                    ran, queued, _ = file.read().split()
                    self._threads[path] = int(ran) / 1e9, int(queued) / 1e9
        return sum(ran for ran, _ in self._threads.values()), sum(queued for _, queued in self._threads.values())
