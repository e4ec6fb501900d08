"""Watch one check from outside. Python's alarms do not fire inside a framework's C++, so the deadline is kept here."""

import contextlib
import os
import re
import select
import signal
import sys
import time
from typing import Any, Collection, List, Optional

from ..process.channel import Inbox
from ..process.clock import Clock
from ..process.messages import CheckRequest, Deadline, Ended, Message, Watched
from ..process.reaper import end_descendants

_STACK_SECONDS = 5
_TAIL_BYTES = 32_000
_AROUND = 2000


class Watch:
    def __init__(self, pid: int, output: int, events: int, request: CheckRequest) -> None:
        self.pid, self.request = pid, request
        self._output, self._events = _Output(output, request.symptom), Inbox(events)
        self.streams: List[Any] = [self._output, self._events]  # those that are still open
        self._told: List[Message] = []
        self._ended: Optional[Ended] = None
        # A fresh interpreter imports its framework first. The check's own deadline starts after that.
        self.clock = Clock(pid, request.import_timeout)

    def read(self, ready: Collection[Any]) -> None:
        self.streams = [stream for stream in self.streams if stream not in ready or stream.read()]
        while self._events.arrived:
            event = self._events.arrived.popleft()
            if isinstance(event, Deadline):
                self.clock = Clock(self.pid, event.seconds)
            if isinstance(event, Ended):
                self._ended = event
            else:
                self._told.append(event)

    def answer(self, others: Collection[int]) -> Optional[Watched]:
        """None while the check runs. Once it is over, all that it started is ended, and the other checks are spared."""
        if self._ended and self._ended.peak_memory_mb:
            # It leaves nothing behind. Freeing a process of this size takes 20 ms, and the next check need not wait.
            self._drain()
            return Watched(self._ended, self._told, self._output.text(), self.request.tmp)
        exited, status, usage = os.wait4(self.pid, os.WNOHANG)
        if not exited and self.clock.left() > 0:
            return None
        stacks = "" if exited else _stacks(self.pid, self.request.stacks)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if not exited:
            os.kill(self.pid, signal.SIGKILL)
            usage = os.wait4(self.pid, 0)[2]
        end_descendants(others)
        self._drain()
        ended = self._ended or (_ending_of(status) if exited else Ended("hang", traceback=stacks))
        ended.peak_memory_mb = round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        return Watched(ended, self._told, self._output.text(), self.request.tmp)

    def close(self) -> None:
        os.close(self._output.fileno())
        os.close(self._events.fileno())

    def _drain(self) -> None:
        for _ in range(64):  # bounded, since off Linux a process that left the check's group can still be writing
            ready = select.select(self.streams, [], [], 0)[0]
            if not ready:
                break
            self.read(ready)


def _ending_of(status: int) -> Ended:
    if not os.WIFSIGNALED(status):
        return Ended("exit", exit_code=os.WEXITSTATUS(status))
    names = {known.value: known.name for known in signal.Signals}
    return Ended("crash", signal=names.get(os.WTERMSIG(status), f"signal {os.WTERMSIG(status)}"))


def _stacks(pid: int, path: str) -> str:
    """Ask the check's faulthandler for every thread's stack, and wait until it has stopped writing."""
    os.kill(pid, signal.SIGUSR1)
    os.kill(pid, signal.SIGCONT)
    give_up, text = time.monotonic() + _STACK_SECONDS, ""
    while time.monotonic() < give_up:
        time.sleep(0.1)
        before = text
        with contextlib.suppress(OSError), open(path, errors="replace") as file:
            text = file.read(_TAIL_BYTES)
        if text and text == before:
            break
    return text


class _Output:
    """What is kept of a check's output: its end, and the place where the declared symptom showed."""

    def __init__(self, descriptor: int, wanted: str) -> None:
        self._descriptor, self._wanted = descriptor, wanted
        self._tail, self._kept = b"", ""

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> bool:
        """False at the end."""
        data = os.read(self._descriptor, 65536)
        self._tail += data
        if len(self._tail) > 2 * _TAIL_BYTES:
            self._trim()
        return bool(data)

    def text(self) -> str:
        self._trim()
        tail = self._tail.decode("utf-8", "replace")
        return f"{self._kept}\n[...]\n{tail}" if self._kept and not self._excerpt(tail) else tail

    def _trim(self) -> None:
        if len(self._tail) > _TAIL_BYTES:
            self._kept = self._kept or self._excerpt(self._tail.decode("utf-8", "replace"))
            self._tail = self._tail[-_TAIL_BYTES:]

    def _excerpt(self, text: str) -> str:
        with contextlib.suppress(re.error):  # syntax that is newer than this Python
            found = self._wanted and re.search(self._wanted, text, re.DOTALL)
            if found:
                return text[max(found.start() - _AROUND, 0) : found.end() + _AROUND]
        return ""
