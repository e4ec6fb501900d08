"""Keep the garbage collector out of a framework's import, a third of whose time it would take to find nothing."""

import contextlib
import gc
from typing import Iterator


@contextlib.contextmanager
def collector_spared() -> Iterator[None]:
    """No collection looks at what is made meanwhile, now or later. In a fork, one would also copy every page."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_on:
            gc.enable()
