"""Keeps each environment that a command uses locked until the command ends, so that no other run removes it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

_guard = threading.Lock()
_collecting: list["Holds"] = []


class Holds:
    """The locks of one piece of work: by folder, a descriptor that keeps its lock alive."""

    def __init__(self) -> None:
        self.descriptors: dict[Path, int] = {}

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """What any thread holds meanwhile stays held until `close`."""
        with _guard:
            _collecting.append(self)
        try:
            yield
        finally:
            with _guard:
                _collecting.remove(self)

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.popitem()[1])


@contextlib.contextmanager
def holding() -> Iterator[None]:
    with contextlib.closing(Holds()) as holds, holds.collecting():
        yield


def hold(folder: Path, descriptor: int) -> None:
    """Outside any piece of work, this does nothing."""
    folder = folder.resolve()
    with _guard:
        for holds in _collecting:
            if folder not in holds.descriptors:
                holds.descriptors[folder] = os.dup(descriptor)


def let_go(folder: Path) -> None:
    folder = folder.resolve()
    with _guard:
        for holds in _collecting:
            if folder in holds.descriptors:
                os.close(holds.descriptors.pop(folder))


def is_held(folder: Path) -> bool:
    with _guard:
        return any(folder.resolve() in holds.descriptors for holds in _collecting)
