"""What the CPU executes in place of a TPU program."""

import sys
import warnings
from typing import Any, Callable, Dict

import jax
from jax._src.interpreters import mlir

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
