"""What a traced program tells of itself: its name, its ops, and the user's lines that made them."""

import math
import re
from typing import Any, Dict, List, Optional

from ...virtual_tpu.jax.private_names import primitives_not_for_tpu
from ...virtual_tpu.jax.tracing import KERNEL, Op, ops_of, written_by_jax
from ..user_files import is_users

_MOST_SHAPES = 4


def name_of(program: Any) -> str:
    """Where JAX has wrapped the user's function, as `pmap` and Pallas do, that function's name."""
    for op in ops_of(program) if written_by_jax(program) else ():
        if op.name == KERNEL:
            return name_of_kernel(op)
        users = [frame.function_name for frame in op.frames if is_users(frame.file_name)]
        named = [name for name in users if "<" not in name]
        if op.outer and named:
            return str(named[-1])
    return str(program.jaxpr.debug_info.func_name)


def data_shapes(program: Any) -> List[List[int]]:
    """A step may take hundreds of weights. They come as one large tree, and the batch as small ones."""
    names = program.jaxpr.debug_info.arg_names or [""] * len(program.in_avals)
    trees: Dict[str, List[List[int]]] = {}
    for name, aval in zip(names, program.in_avals):
        if getattr(aval, "shape", ()):
            trees.setdefault(re.split(r"[.\[]", name or "")[0], []).append(list(aval.shape))
    small = [shapes for name, shapes in trees.items() if len(shapes) <= _MOST_SHAPES and name != "state"]
    return [shape for shapes in small or trees.values() for shape in shapes][-_MOST_SHAPES:]


def lacking_on_tpu(program: Any) -> List[Op]:
    """The ops that have code for other platforms alone."""
    lacking = primitives_not_for_tpu()
    return [op for op in ops_of(program) if op.equation.primitive in lacking]


def blamed(program: Any, error: str) -> Optional[Op]:
    """The op that a message is about, as far as its words tell."""
    headline, ops = error.strip().partition("\n")[0], list(ops_of(program))
    kernels = [op for op in ops if op.name == KERNEL]
    if kernels and re.search(r"Mosaic|Pallas|pallas_call|tpu_custom_call|\b[vs]mem\b|VMEM", headline):
        named = [op for op in kernels if re.search(rf"\b{re.escape(name_of_kernel(op))}\b", error)] or kernels
        missing = re.search(r"Unimplemented primitive.*?: (\w+)", headline)
        inside = (op for kernel in named for op in ops_of(kernel.equation.params["jaxpr"], kernel))
        return next((op for op in inside if missing and op.name == missing[1]), named[0])
    if re.search("Ran out of memory|would exceed memory", headline):
        return None
    # Most such messages are about a 64-bit type. Without one, a word such as "add" or "not" says too little.
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z_]+|[A-Z]+\b", headline)}
    suspects = [op for op in ops if op.name in words]
    return next((op for op in suspects if _is_wide(op) or re.search(rf"\b{op.name}['(]", headline)), None)


def _is_wide(op: Op) -> bool:
    return any(str(getattr(one.aval, "dtype", "")).endswith(("t64", "128")) for one in op.equation.invars)


def name_of_kernel(op: Op) -> str:
    return str(op.equation.params["jaxpr"].debug_info.func_name)


def bytes_copied_by_kernels(program: Any) -> int:
    """Interpret mode may copy a kernel's results whole at each point of its grid."""
    return sum(
        math.prod(size for size in op.equation.params["grid_mapping"].grid if isinstance(size, int))
        * sum(math.prod(one.aval.shape) * one.aval.dtype.itemsize for one in op.equation.outvars)
        for op in ops_of(program)
        if op.name == KERNEL
    )
