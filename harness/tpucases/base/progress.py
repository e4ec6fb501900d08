"""Progress on work that says nothing for minutes."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

_EVERY_SECONDS = 15


def working(say: Callable[[str], None], what: str) -> contextlib.AbstractContextManager[None]:
    say(f"{what}...")
    return ticking(say, "at it")


@contextlib.contextmanager
def ticking(say: Callable[[str], None], doing: str) -> Iterator[None]:
    done, started = threading.Event(), time.monotonic()

    def tick() -> None:
        while not done.wait(_EVERY_SECONDS):
            say(f"  still {doing} ({time.monotonic() - started:.0f} s)")

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()
