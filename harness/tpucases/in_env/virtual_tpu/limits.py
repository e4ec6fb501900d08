"""How much of a chip's work this machine may take on."""

import threading
import time
from typing import Callable

from ..process.linux import available_memory, memory_now

_MOST_BYTES = 4 * 2**30
_MOST_FLOPS = 1e12  # about a minute of one CPU


def host_allowance() -> float:
    """The bytes that executing one step may take, on all its cores together."""
    return min(available_memory() / 2, _MOST_BYTES)


def guard_memory(stop: Callable[[str], None]) -> None:
    """Data and weights take memory before any step is weighed. `stop` is given the amount, and must end the process."""
    limit = 0.8 * available_memory()

    def watch() -> None:
        while memory_now().get("RssAnon", 0) * 1024 < limit:
            time.sleep(0.1)
        stop(f"{limit / 2**30:.0f} GiB, most of this machine's free memory")

    threading.Thread(target=watch, daemon=True).start()


def bytes_to_execute(output: int, temporary: int) -> int:
    """From a compiler's plan for one core. What really runs here fuses less, and so keeps more."""
    return output + 2 * temporary


def too_much_for_a_check(bytes_on_a_core: int, flops_on_a_core: float, cores: int) -> str:
    """Why this machine should not execute a case's step on all its cores at once, if it should not."""
    needed, flops = bytes_on_a_core * cores, flops_on_a_core * cores
    if needed > host_allowance():
        return f"too big for this machine, where its {cores} replicas would take {needed / 2**30:.1f} GiB"
    if flops > _MOST_FLOPS:
        return f"too slow for this machine, at {flops / 1e9:,.0f} GFLOP"
    return ""
