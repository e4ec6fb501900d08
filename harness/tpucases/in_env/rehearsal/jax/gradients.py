"""Which of a program's results are computed from a gradient."""

from typing import Any, List, Sequence

from ...virtual_tpu.jax.private_names import core, source_info_util

_CALLS = ("jit", "pjit", "closed_call", "shard_map", "xla_pmap")


def from_gradient(program: Any) -> List[bool]:
    """Under a `grad` that is outside `jit`, a program's results are gradients, or what is kept to compute them."""
    jaxpr = getattr(program, "jaxpr", program)
    if any(part.name in ("jvp", "transpose") for part in source_info_util.current_name_stack().stack):
        return [True] * len(jaxpr.outvars)
    return _marked(jaxpr, [False] * len(jaxpr.invars))


def _marked(jaxpr: Any, arguments: Sequence[bool]) -> List[bool]:
    marked = {id(one) for one, mark in zip(jaxpr.invars, arguments) if mark}
    for equation in jaxpr.eqns:
        inputs = [id(one) in marked for one in equation.invars]
        if equation.primitive.name in _CALLS and not _is_transposed(equation):
            outputs = _marked(next(core.jaxprs_in_params(equation.params)), inputs)
        else:
            outputs = [any(inputs) or _holds_gradient(equation)] * len(equation.outvars)
        marked.update(id(one) for one, mark in zip(equation.outvars, outputs) if mark)
    return [id(one) in marked for one in jaxpr.outvars]


def _is_transposed(equation: Any) -> bool:
    return any(part.name == "transpose" for part in equation.source_info.name_stack.stack)


def _holds_gradient(equation: Any) -> bool:
    """A linear solve holds its own transpose, needed or not."""
    inner = () if equation.primitive.name == "custom_linear_solve" else core.jaxprs_in_params(equation.params)
    return _is_transposed(equation) or any(_holds_gradient(one) for jaxpr in inner for one in jaxpr.eqns)
