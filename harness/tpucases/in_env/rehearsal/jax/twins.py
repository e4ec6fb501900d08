"""A call of a program, run again on the same arguments with some of its ops changed."""

from typing import Any, Callable, List, NamedTuple, Optional

import jax
import numpy as np

from ...virtual_tpu.jax.launch import Call, JaxProgram
from ...virtual_tpu.jax.private_names import CLOSED_JAXPR, core, mlir
from ...virtual_tpu.jax.tracing import KERNEL, Op, ops_of

Change = Callable[[Op], Any]  # gives the op's own equation, another in its place, or None to drop it
_PRINTS = ("debug_callback", "debug_print")


class _Saved(NamedTuple):
    value: Any
    sharding: Any


class Repeatable:
    """Make it before the call, which consumes its donated arguments."""

    def __init__(self, program: JaxProgram, call: Call) -> None:
        self.program, self._run = program, call.run
        kept = [one for index, one in enumerate(call.arguments) if index in call.run.kept_var_idx]
        inputs, donated = call.run.in_handler(kept), program.lowering["donated_args"]
        if len(donated) != len(inputs):
            donated = [any(donated)] * len(inputs)
        # One copy on the host costs far less than one on each core, and is seldom needed.
        self._inputs = [_Saved(np.array(one), one.sharding) if gone else one for one, gone in zip(inputs, donated)]

    @property
    def inputs(self) -> List[Any]:
        return [one.value if isinstance(one, _Saved) else one for one in self._inputs]

    @property
    def has_effects(self) -> bool:
        """Whether a second run would call the script's Python again. Its prints are left out, and do not count."""
        return any(op.name.endswith("callback") and op.name not in _PRINTS for op in ops_of(self.program.traced))

    def again(self, change: Change) -> List[Any]:
        traced = rewritten(self.program.traced, lambda op: None if op.name in _PRINTS else change(op))
        loaded = self.program.compilation.load({**self.program.lowering, "jaxpr": traced, "ordered_effects": []})
        results = loaded.execute_sharded([_restored(one) if isinstance(one, _Saved) else one for one in self._inputs])
        return list(jax.block_until_ready(results.consume_with_handlers(self._run.out_handler.handlers)))


def _restored(saved: _Saved) -> Any:
    return jax.make_array_from_callback(saved.value.shape, saved.sharding, lambda part: np.array(saved.value[part]))


def parts_of(array: Any) -> List[Any]:
    """Each element once, as views: while NumPy has one, the script cannot donate the array."""
    if not isinstance(array, jax.Array):
        return [np.asarray(array)]
    if array.is_fully_replicated:
        return [np.asarray(array.addressable_data(0))]
    return [np.asarray(one.data) for one in array.addressable_shards if one.replica_id == 0]


def rewritten(program: Any, change: Change) -> Any:
    """`change` gets the ops in the order of `ops_of`."""

    def of_op(op: Op) -> Any:
        equation = change(op)
        if equation is None or op.name == KERNEL:
            return equation
        params = {name: within(value, op) for name, value in equation.params.items()}
        return equation if _same(params.values(), equation.params.values()) else equation.replace(params=params)

    def within(value: Any, outer: Optional[Op]) -> Any:
        """What holds no change stays the same object, which JAX lowers once for all its uses."""
        if isinstance(value, core.Jaxpr):
            equations = [of_op(Op(one, outer)) for one in value.eqns]
            kept = [one for one in equations if one is not None]
            return value if _same(equations, value.eqns) else value.replace(eqns=kept)
        if isinstance(value, CLOSED_JAXPR):
            inner = within(value.jaxpr, outer)
            return value if inner is value.jaxpr else value.replace(jaxpr=inner)
        if isinstance(value, tuple):
            parts = [within(one, outer) for one in value]
            return value if _same(parts, value) else getattr(value, "_make", tuple)(parts)
        return value

    return within(program, None)


def _same(these: Any, those: Any) -> bool:
    return all(one is other for one, other in zip(these, those))


def lowered_by(name: str, rule: Callable[..., Any], multiple_results: bool = False) -> Any:
    """A primitive of its own, since JAX lowers all uses of one primitive with the same shapes alike."""
    primitive = core.Primitive(name)
    primitive.multiple_results = multiple_results
    mlir.register_lowering(primitive, rule)
    return primitive
