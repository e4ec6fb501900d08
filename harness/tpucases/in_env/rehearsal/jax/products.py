"""The products that a TPU would round, and the same traced program with that rounding written out."""

import functools
import itertools
from typing import Any, Collection, List

import jax

from ...virtual_tpu.jax.private_names import CLOSED_JAXPR, core, cpu_lowering_of, hlo, mlir
from ...virtual_tpu.jax.tracing import KERNEL, Op, ops_of

_PRODUCTS = ("dot_general", "conv_general_dilated", "ragged_dot_general")
_BFLOAT16_BITS = 8, 7  # of the exponent and of the fraction


def rounded_on_tpu(program: Any) -> List[Op]:
    return [op for op in ops_of(program) if _is_rounded(op.equation)]


def _is_rounded(equation: Any) -> bool:
    """Tracing has already written `jax.default_matmul_precision` into each product."""
    if equation.primitive.name not in _PRODUCTS:
        return False
    asked = equation.params["precision"]
    defaults = (None, jax.lax.Precision.DEFAULT, jax.lax.DotAlgorithmPreset.DEFAULT)
    by_default = all(one in defaults for one in (asked if type(asked) is tuple else [asked]))
    return by_default and any(one.aval.dtype == "float32" for one in equation.invars[:2])


def with_rounding(program: Any, chosen: Collection[int], share: float) -> Any:
    """`chosen` counts as `rounded_on_tpu` lists them. Their operands get that share of the rounding error."""
    numbers, wanted = itertools.count(), set(chosen)

    def of_equation(equation: Any) -> Any:
        if _is_rounded(equation) and next(numbers) in wanted:
            return equation.replace(primitive=_rounding(equation.primitive, share))
        if equation.primitive.name == KERNEL:
            return equation
        params = {name: rewritten(value) for name, value in equation.params.items()}
        return equation if _same(params.values(), equation.params.values()) else equation.replace(params=params)

    def rewritten(value: Any) -> Any:
        """What holds no such product stays the same object, which JAX lowers once for all its uses."""
        if isinstance(value, core.Jaxpr):
            equations = [of_equation(one) for one in value.eqns]
            return value if _same(equations, value.eqns) else value.replace(eqns=equations)
        if isinstance(value, CLOSED_JAXPR):
            inner = rewritten(value.jaxpr)
            return value if inner is value.jaxpr else value.replace(jaxpr=inner)
        if isinstance(value, tuple):
            parts = [rewritten(one) for one in value]
            return value if _same(parts, value) else getattr(value, "_make", tuple)(parts)
        return value

    return rewritten(program)


def _same(these: Any, those: Any) -> bool:
    return all(one is other for one, other in zip(these, those))


@functools.lru_cache(maxsize=None)
def _rounding(product: Any, share: float) -> Any:
    """A primitive of its own, since JAX lowers all uses of one primitive with the same shapes alike."""
    rule = cpu_lowering_of(product)

    def rounded(context: Any, operand: Any, aval: Any) -> Any:
        if aval.dtype != "float32":
            return operand
        whole = hlo.reduce_precision(operand, *map(mlir.i32_attr, _BFLOAT16_BITS))
        if share == 1:
            return whole
        return hlo.add(operand, hlo.multiply(hlo.subtract(whole, operand), mlir.full_like_aval(context, share, aval)))

    def lower(context: Any, *operands: Any, **params: Any) -> Any:
        operands = tuple(rounded(context, operand, aval) for operand, aval in zip(operands, context.avals_in))
        return rule(context.replace(primitive=product), *operands, **params)

    primitive = core.Primitive(f"rounded_{product.name}")
    mlir.register_lowering(primitive, lower)
    return primitive
