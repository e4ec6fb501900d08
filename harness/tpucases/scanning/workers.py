"""Do one piece of work on each of the user's files: here, or for much code, in a forked process for each core."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..base.errors import TpucasesError

_EVERY_SECONDS = 5
_BYTES_FOR_A_WORKER = 75_000  # less is read before a process has started
_MOST_WORKERS, _BATCHES = 8, 8  # batches for each worker
Result = TypeVar("Result")
_job: list[Callable[[int], Any]] = []  # which a fork inherits, so that nothing is sent to it


class _File(Protocol):
    path: Path


File = TypeVar("File", bound=_File)


class Each:
    """Only a process of our own may fork: a caller's may have threads."""

    def __init__(self, say: Callable[[str], None], may_fork: bool = False) -> None:
        self.say, self._may_fork = say, may_fork and sys.platform == "linux"

    def __call__(self, verb: str, work: Callable[[File], Result], files: Sequence[File]) -> Iterator[Result]:
        def job(index: int) -> Result:
            gc.collect(0)  # the last file's tree
            return work(files[index])

        workers = self._workers_for(files)
        said = time.monotonic()
        with _forked(job, len(files), workers) if workers > 1 else contextlib.nullcontext() as results:
            for count, result in enumerate(results or map(job, range(len(files))), 1):
                if time.monotonic() - said > _EVERY_SECONDS:
                    self.say(f"{verb} {count} of {len(files)} files...")
                    said = time.monotonic()
                yield result

    def _workers_for(self, files: Sequence[_File]) -> int:
        if not self._may_fork or len(files) < 2:
            return 1
        size = sum(os.path.getsize(file.path) for file in files if os.path.exists(file.path))
        return min(len(os.sched_getaffinity(0)), len(files), size // _BYTES_FOR_A_WORKER, _MOST_WORKERS)


@contextlib.contextmanager
def _forked(job: Callable[[int], Result], count: int, workers: int) -> Iterator[Iterator[Result]]:
    import multiprocessing  # a small scan need not wait for these
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    _job[:] = [job]
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (os.getpid(),))
    try:
        yield pool.map(_run, range(count), chunksize=count // (workers * _BATCHES) + 1)
    except BrokenExecutor:
        raise TpucasesError(
            "A process that was reading your files died, perhaps for want of memory. Name fewer."
        ) from None
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)
        _job.clear()


def _start_worker(parent: int) -> None:
    """Ctrl-C reaches all, and the first process answers it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    gc.freeze()
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """If that is killed, nothing else would end a worker."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(index: int) -> Any:
    return _job[0](index)
