"""One Pallas kernel, on one core's operands, under JAX's TPU interpreter.

It runs by itself on the host's CPU. Inside its program, an error on one core would leave the others waiting for ever.
"""

import math
import re
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any, Callable, List, NamedTuple, Optional, Sequence

import jax

from ...virtual_tpu.jax.private_names import interpreter_watched
from ...virtual_tpu.jax.tracing import Op, ops_of
from ...virtual_tpu.limits import LimitError

# Work is counted in accesses to memory, each of which is a call of Python that takes about a millisecond.
_BYTES_OF_AN_ACCESS = 2**20
_ACCESSES = ("get", "swap", "load", "masked_load", "masked_swap", "addupdate", "dma_start", "dma_wait")
TOO_SLOW = "it would be too slow there"

_FAULT = re.compile(r"Out-of-bounds (block index|read|write|swap|masked swap)|Revisited block")
# The interpreter takes the end of a strided slice for its last element.
_STRIDED = re.compile(r"slice\(\d+, \d+, (?!1\)|None)")
_SECONDS_OF_A_WAIT = 10


class Fault(NamedTuple):
    error: str  # the interpreter's own
    op: Op  # the access, or else the kernel


def work_of(kernel: Op) -> float:
    """From its grid and sizes. A size that is only known as it runs counts as 1."""
    params = kernel.equation.params
    body, mapping = params["jaxpr"], params["grid_mapping"]
    accesses = [op for op in ops_of(body) if op.name in _ACCESSES]
    inside = sum(_turns(op) * _work([*op.equation.outvars, *op.equation.invars[1:]]) for op in accesses)
    blocks = sum(2 * _work([one]) for one in body.invars[mapping.slice_block_ops])
    points = math.prod(size for size in mapping.grid if isinstance(size, int))
    return float(points * (1 + inside + blocks) + 2 * _work([*kernel.equation.invars, *kernel.equation.outvars]))


def _turns(op: Op) -> int:
    return int(op.outer.equation.params.get("length", 1)) * _turns(op.outer) if op.outer else 1


def _work(values: Sequence[Any]) -> float:
    sizes = (math.prod(one.aval.shape) * getattr(one.aval.dtype, "itemsize", 4) for one in values)
    return float(1 + sum(sizes) / _BYTES_OF_AN_ACCESS)


def unsupported(kernel: Op) -> str:
    """Why the interpreter's answer would not be a TPU's, if that can be told beforehand."""
    params = kernel.equation.params
    sizes = {type(size).__name__ for block in params["grid_mapping"].block_mappings for size in block.block_shape}
    if sizes - {"Blocked", "Squeezed"}:
        return "its blocks are indexed by element"
    names = {op.name for op in ops_of(params["jaxpr"])}
    if params.get("mesh") is not None or names & {"get_barrier_semaphore", "semaphore_signal", "semaphore_wait"}:
        return "it works together with other cores"
    return ""


class Interpreter:
    def __init__(self, allowance: float) -> None:
        self.allowance = allowance  # the work that is left, for all kernels together

    def fault_of(self, kernel: Op, operands: Sequence[Any]) -> Optional[Fault]:
        """Whatever it raises is a limit of the interpreter's."""
        with ThreadPoolExecutor(1) as thread:  # which is outside the script's meshes and transformations
            return thread.submit(self._interpret, kernel, operands).result()

    def _interpret(self, kernel: Op, operands: Sequence[Any]) -> Optional[Fault]:
        from jax.experimental.pallas import tpu

        failures: List[Any] = []

        def watched(function: Any) -> Callable[..., Any]:
            def access(*arguments: Any, **named: Any) -> Any:
                try:
                    return self._access(function, arguments, named)
                except Exception as error:  # XLA would hand on its text alone
                    failures.append((error, getattr(function, "keywords", {}).get("source_info")))
                    raise

            return access

        equation = kernel.equation
        params = {
            **equation.params,
            "interpret": tpu.InterpretParams(dma_execution_mode="eager"),
            # With these, it would shuffle the grid's parallel axes, which one core takes in order.
            "compiler_params": {} if isinstance(equation.params["compiler_params"], Mapping) else None,
        }
        alone = jax.jit(lambda *values: equation.primitive.bind(*values, **params))
        try:
            host = jax.default_device(jax.devices("cpu")[0])
            with interpreter_watched(watched), host, jax.debug_nans(False), jax.transfer_guard("allow"):
                jax.block_until_ready(alone(*operands))
        except Exception:
            if not failures:
                raise
        if not failures:
            return None
        error, source = failures[0]
        if not _FAULT.match(str(error)) or _STRIDED.search(str(error)):
            raise error
        op = Op(SimpleNamespace(source_info=source), kernel) if source else kernel
        return Fault(f"{type(error).__name__}: {error}", op)

    def _access(self, function: Any, arguments: Any, named: Any) -> Any:
        self.allowance -= 1 + sum(getattr(one, "nbytes", 0) for one in arguments) / _BYTES_OF_AN_ACCESS
        if self.allowance < 0:
            raise LimitError(TOO_SLOW)
        if getattr(getattr(function, "func", function), "__name__", "") != "dma_wait":
            return function(*arguments, **named)
        # Copies are made as they start, so a wait returns at once or never.
        done: List[Any] = []
        waiting = threading.Thread(target=lambda: done.append(function(*arguments, **named)), daemon=True)
        waiting.start()
        waiting.join(_SECONDS_OF_A_WAIT)
        if not done:
            raise LimitError("it waits for a copy that has not started")
        return done[0]
