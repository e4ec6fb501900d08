"""What a program needs, where there is no TPU compiler to say: from XLA's compiler for the CPU."""

import math
from typing import Any, Callable, NamedTuple

from ...process.messages import Plan
from ..limits import bytes_to_execute
from .launch import Lowering, giving_zeros


class Planned(NamedTuple):
    plan: Plan
    loaded: Any  # what the CPU would execute, or None
    refusal: str  # why it is None


def planned(lowering: Lowering, load: Callable[[Lowering], Any]) -> Planned:
    """Loading allocates none of a program's arrays. Of one that a CPU cannot run, the arguments are still known."""
    try:
        loaded = load(lowering)
    except Exception as error:
        floor = plan_of(lowering, load(giving_zeros(lowering))).floor
        return Planned(Plan(floor, None, 0, 0), None, (str(error) or repr(error)).splitlines()[0][:200])
    return Planned(plan_of(lowering, loaded), loaded, "")


def plan_of(lowering: Lowering, loaded: Any) -> Plan:
    stats = loaded.get_compiled_memory_stats()
    output, temporary = stats.output_size_in_bytes, stats.temp_size_in_bytes
    floor = max(stats.argument_size_in_bytes - _offloaded(lowering), 0)
    estimate = floor + temporary + output - stats.alias_size_in_bytes
    return Plan(floor, estimate, bytes_to_execute(output, temporary), max(loaded.cost_analysis().get("flops", 0), 0))


def _offloaded(lowering: Lowering) -> int:
    """The arguments that stay in the host's memory. A CPU has no other, and counts them with the rest."""
    arguments = zip(lowering.get("in_avals", lowering["jaxpr"].in_avals), lowering.get("arg_shardings") or ())
    return sum(
        math.prod(sharding.shard_shape(aval.shape) if hasattr(sharding, "shard_shape") else aval.shape)
        * aval.dtype.itemsize
        for aval, sharding in arguments
        if getattr(sharding, "memory_kind", None) == "pinned_host"
    )
