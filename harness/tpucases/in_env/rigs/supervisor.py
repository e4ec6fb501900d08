"""The process that imports a framework once, and forks each check from itself. Several may run at once.

It runs no op, because a fork after an op hangs.
"""

import contextlib
import importlib
import os
import select
import signal
import sys
import traceback
import warnings
from typing import Any, List, NoReturn

from ..process.channel import START, Channel
from ..process.clock import POLL_SECONDS
from ..process.collector import collector_spared
from ..process.linux import adopt_orphans, signal_when_parent_ends
from ..process.messages import CheckRequest, Ready, Supervise, encode
from ..process.network import enter_private_network
from .watch import Watch


def main(channel: Channel) -> None:
    orders: Supervise = channel.hear()
    adopt_orphans()
    if orders.fork:
        _preload(orders.framework)
    channel.tell(Ready())
    _Checks(channel, orders.fork).serve()


class _Checks:
    """Those that are running, each with its watch."""

    def __init__(self, channel: Channel, preloaded: bool) -> None:
        self._channel, self._preloaded = channel, preloaded
        self._watches: List[Watch] = []
        self._unreaped: List[int] = []
        self._wake, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        inbox = self._channel.inbox
        while True:
            while inbox.arrived:
                self._start(inbox.arrived.popleft())
            streams: List[Any] = [inbox, self._wake, *(one for watch in self._watches for one in watch.streams)]
            seconds = max(min([POLL_SECONDS, *(watch.clock.left() for watch in self._watches)]), 0.01)
            ready = select.select(streams, [], [], seconds)[0]
            if self._wake in ready:
                os.read(self._wake, 4096)
            if inbox in ready and not inbox.read():
                break
            self._attend(ready)
        for watch in self._watches:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(watch.pid, signal.SIGKILL)

    def _attend(self, ready: List[Any]) -> None:
        for watch in list(self._watches):
            watch.read(ready)
            answer = watch.answer([other.pid for other in self._watches if other is not watch])
            if answer:
                watch.close()
                self._watches.remove(watch)
                self._unreaped.append(watch.pid)
                self._channel.tell(answer)
        self._unreaped = [pid for pid in self._unreaped if not _reaped(pid)]

    def _start(self, request: CheckRequest) -> None:
        output, events = os.pipe(), os.pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Python 3.12 warns of TensorFlow's idle threads
            pid = os.fork()
        if pid == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self._channel.close()
            for watch in self._watches:
                watch.close()
            for descriptor in (output[0], events[0], self._wake, self._waker):
                os.close(descriptor)
            _become_check(request, output[1], events[1], fresh=not self._preloaded or request.fresh)
        os.close(output[1])
        os.close(events[1])
        self._watches.append(Watch(pid, output[0], events[0], request))


def _reaped(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


def _preload(framework: str) -> None:
    with collector_spared():
        importlib.import_module(f".{framework}.entry", __package__).preload()
        importlib.import_module(".check", __package__)
    sys.stdout.flush()


def _become_check(request: CheckRequest, output: int, events: int, fresh: bool) -> NoReturn:
    try:
        os.setsid()
        signal_when_parent_ends(signal.SIGKILL)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.chdir(request.tmp)
        os.environ.update(request.env, TMPDIR=request.tmp)
        if request.libtpu_lock:
            os.environ.pop("ALLOW_MULTIPLE_LIBTPU_LOAD", None)
        request.private_network = request.isolate and enter_private_network()
        arguments = [encode(request).decode(), str(events)]
        if fresh:
            os.set_inheritable(events, True)
            os.execv(sys.executable, [sys.executable, START, "rigs.check", *arguments])
        importlib.import_module(".check", __package__).main(*arguments)
    except BaseException:
        traceback.print_exc()
    os._exit(70)
