"""The warm TPU compiler. It answers on a unix socket, which a process in a private network can still reach.

Each program is compiled in a worker process, because the compiler can abort. Answers are kept by what was asked.
"""

import contextlib
import glob
import hashlib
import os
import queue
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from typing import Any, Iterator, List, Optional

from ...process.channel import START, Channel
from ...process.messages import Compiled, CompileRequest, Ready, ServeCompiler, decode, encode
from ...process.network import enter_private_network

_LOG_BYTES = 200_000
_KEPT_ANSWERS = 5000


def compile_program(address: str, request: CompileRequest, code: bytes, timeout: Optional[float] = None) -> Compiled:
    """The other end: ask the compiler that listens at `address`."""
    request.size = len(code)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        with _short(address) as path:
            connection.connect(path)
        connection.sendall(encode(request) + code)
        with connection.makefile("rb") as replies:
            answer: Compiled = decode(replies.readline())
    return answer


@contextlib.contextmanager
def _short(address: str) -> Iterator[str]:
    """A socket's path may have 107 bytes, and a temporary folder's can have more."""
    folder = os.open(os.path.dirname(address), os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{os.path.basename(address)}"
    finally:
        os.close(folder)


def main(channel: Channel) -> None:
    orders: ServeCompiler = channel.hear()
    enter_private_network()
    service = _Service(orders)
    with socket.socket(socket.AF_UNIX) as listener:
        with _short(orders.address) as path:
            listener.bind(path)
        listener.listen(64)
        channel.tell(Ready())
        if orders.cache:
            service.forget_oldest()
        while True:
            threading.Thread(target=service.answer, args=(listener.accept()[0],), daemon=True).start()


class _Service:
    def __init__(self, orders: ServeCompiler) -> None:
        self._orders = orders
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()

    def answer(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as requests, contextlib.suppress(ConnectionError):
            heading = requests.readline()
            asked = heading + requests.read(decode(heading).size)
            key = hashlib.sha256(self._orders.fingerprint.encode() + asked).hexdigest()
            entry = self._orders.cache and os.path.join(self._orders.cache, key[:40] + ".json")
            answer = _recalled(entry) or self._compile(asked, connection, entry)
            if answer is not None:
                connection.sendall(encode(answer))

    def _compile(self, asked: bytes, connection: socket.socket, entry: str) -> Optional[Compiled]:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = _Worker(self._orders.fake_worker or [START, "virtual_tpu.compiler.worker"])
        answer = worker.compile(asked, connection)
        if answer is None or answer.trouble:
            return answer
        if not answer.signal:
            self._idle.put(worker)
        if not entry:
            return answer
        with contextlib.suppress(OSError):  # a cache that cannot be written costs time alone
            os.makedirs(self._orders.cache, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._orders.cache, delete=False) as draft:
                draft.write(encode(answer))
            os.replace(draft.name, entry)
        return answer

    def forget_oldest(self) -> None:
        with contextlib.suppress(OSError):
            entries = glob.glob(os.path.join(glob.escape(self._orders.cache), "*"))
            for entry in sorted(entries, key=os.path.getmtime)[:-_KEPT_ANSWERS]:
                os.remove(entry)


def _recalled(entry: str) -> Optional[Compiled]:
    try:
        with open(entry, "rb") as file:
            answer: Compiled = decode(file.read())
        answer.cached = True
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return answer


class _Worker:
    def __init__(self, arguments: List[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the worker
        command = [sys.executable, *arguments]
        self._process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)

    def compile(self, asked: bytes, connection: socket.socket) -> Optional[Compiled]:
        """None if whoever asked has gone meanwhile."""
        start = os.fstat(self._log.fileno()).st_size
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(asked)
            self._process.stdin.flush()
        began = os.read(self._process.stdout.fileno(), 1)  # unbuffered, or `select` might miss the answer
        if connection in select.select([connection, self._process.stdout], [], [])[0]:
            self._process.kill()
            self._process.wait()
            return None
        line = self._process.stdout.readline()
        start = max(start, os.fstat(self._log.fileno()).st_size - _LOG_BYTES)
        log = os.pread(self._log.fileno(), _LOG_BYTES, start).decode(errors="replace")
        if line:
            answer: Compiled = decode(line)
            answer.log = log if answer.error else ""
            return answer
        status = self._process.wait()
        if began and status < 0 and status != -signal.SIGKILL:
            return Compiled(signal=-status, log=log)
        cause = "This machine may have run out of memory." if status == -signal.SIGKILL else log.strip()[-600:]
        return Compiled(trouble=f"The TPU compiler {'was ended' if began else 'did not start'}. {cause}")
