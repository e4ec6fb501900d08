"""What the CPU executes in place of a TPU program, and what its compiler tells of the program's memory."""

import inspect
import math
import sys
import warnings
from typing import Any, Callable, Dict, List

import jax
from jax._src import compiler
from jax._src.interpreters import mlir
from jax._src.lib import xla_client

from ...process.messages import Plan
from ..limits import bytes_to_execute

Lowering = Dict[str, Any]  # the arguments of JAX's `lower_jaxpr_to_module`


def lower_for_cpu(lower: Callable[..., Any], lowering: Lowering, host: Any) -> Any:
    """The same traced program, lowered for the CPU, with its Pallas kernels in interpret mode."""
    pallas = sys.modules.get("jax._src.pallas.pallas_call")
    cpu_rules = mlir._platform_specific_lowerings["cpu"]
    if pallas:

        def interpreted(context: Any, *operands: Any, interpret: Any, **params: Any) -> Any:
            return pallas._pallas_call_lowering(context, *operands, interpret=interpret or True, **params)

        mlir.register_lowering(pallas.pallas_call_p, interpreted, platform="cpu")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the lowering for the TPU has given them
            return lower(**{**lowering, "platforms": ("cpu",), "backend": host})
    finally:
        if pallas:
            del cpu_rules[pallas.pallas_call_p]  # a kernel that the user puts on the host fails there, as it should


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


def backend_compile(backend: Any, module: Any, devices: List[Any], options: Any, callbacks: List[Any]) -> Any:
    compile_and_load = getattr(compiler, "backend_compile_and_load", None) or compiler.backend_compile
    takes_devices = "executable_devices" in inspect.signature(compile_and_load).parameters
    where = [xla_client.DeviceList(tuple(devices))] if takes_devices else []
    return compile_and_load(backend, module, *where, options, callbacks)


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
