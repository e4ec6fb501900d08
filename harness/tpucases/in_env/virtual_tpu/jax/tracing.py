"""The ops of a program that JAX has traced."""

import os
from typing import Any, Iterator, List, NamedTuple, Optional, Tuple

import jax

from .private_names import core

_JAX = os.path.dirname(jax.__file__) + os.sep
KERNEL = "pallas_call"
# JAX compiles these by themselves when they are called outside `jit`, but they hold the user's code.
_HOLDING_CODE = (KERNEL, "shard_map")


class Op(NamedTuple):
    equation: Any
    outer: Optional["Op"]  # the loop, call or kernel that holds it

    @property
    def name(self) -> str:
        return str(self.equation.primitive.name)

    @property
    def frames(self) -> List[Any]:
        """Outermost first. In newer releases an op's own stack ends at the function that holds it."""
        stack = self.equation.source_info.traceback
        return [*(self.outer.frames if self.outer else ()), *reversed(stack.frames if stack else ())]

    @property
    def lines(self) -> List[Tuple[str, int]]:
        return [(frame.file_name, frame.line_num) for frame in self.frames]


def ops_of(program: Any, outer: Optional[Op] = None) -> Iterator[Op]:
    """Every op, those in loops and in called functions too, but not those in kernels."""
    for equation in getattr(program, "jaxpr", program).eqns:
        op = Op(equation, outer)
        yield op
        if op.name != KERNEL:
            for inner in core.jaxprs_in_params(equation.params):
                yield from ops_of(inner, op)


def written_by_jax(program: Any) -> bool:
    _, at, file = program.jaxpr.debug_info.func_src_info.partition(" at ")
    return not at or file.startswith(_JAX)


def is_single_op(program: Any) -> bool:
    """Outside `jit`, each call of `jax.numpy` is a program of its own."""
    return written_by_jax(program) and not any(op.name in _HOLDING_CODE for op in ops_of(program))
