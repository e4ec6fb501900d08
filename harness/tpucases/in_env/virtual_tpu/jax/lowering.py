"""What the CPU executes in place of a TPU program, and what its compiler tells of the program's memory."""

import math
import warnings
from typing import Any, Callable, Dict

import jax

from ...process.messages import Plan
from ..limits import bytes_to_execute
from .private_names import kernels_interpreted

Lowering = Dict[str, Any]  # the arguments of JAX's `lower_jaxpr_to_module`


def lower_for_cpu(lower: Callable[..., Any], lowering: Lowering, host: Any) -> Any:
    """The same traced program, lowered for the CPU, with its Pallas kernels in interpret mode."""
    with kernels_interpreted(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the lowering for the TPU has given them
        return lower(**{**lowering, "platforms": ("cpu",), "backend": host})


def giving_zeros(lowering: Lowering) -> Lowering:
    """A program with the same arguments and results, which are all zeros."""
    program = lowering["jaxpr"]

    def zeros(*_: Any) -> Any:
        return [
            jax.lax.full(one.shape, 0, one.dtype) if hasattr(one, "shape") else jax.lax.create_token()
            for one in program.out_avals
        ]

    # Constants that JAX has turned into arguments are among `in_avals`.
    hoisted = {"num_const_args": 0} if "num_const_args" in lowering else {}
    return {**lowering, **hoisted, "jaxpr": jax.make_jaxpr(zeros)(*lowering.get("in_avals", program.in_avals))}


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
