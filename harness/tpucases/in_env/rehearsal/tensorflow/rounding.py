"""A step as the first replica alone would run it, on copies of its variables, with a TPU's rounding and without.

One replica twice costs a quarter of eight replicas once, and lets both runs draw the same random numbers.
"""

import re
from typing import Any, Collection, List, Optional, Tuple

import tensorflow as tf

from ...virtual_tpu.tensorflow.execution import COLLECTIVES, call, for_plain_kernels
from ...virtual_tpu.tensorflow.library import Library, become
from ...virtual_tpu.tensorflow.private_names import context, op_def_registry
from ...virtual_tpu.tensorflow.system import core
from ...virtual_tpu.tensorflow.tracing import Step
from ...virtual_tpu.tensorflow.variables import new_handle, value_of
from ..rounding import Result, Twin
from . import rounding_edits
from .origins import Origins
from .rounding_gradients import from_gradient

REMARK = "Both values are the first core's."
FIX = (
    "call `tf.config.experimental.enable_tensor_float_32_execution(False)` before the first step: "
    "a TPU then multiplies in full float32, more slowly."
)
# The ops with a state that a second run leaves as it was: they hold other ops, work on variables, or are edited.
_HARMLESS = re.compile(
    r"If|Case|While|StatefulPartitionedCall|\w*Variable\w*|VarIsInitializedOp|Resource\w+|Rng\w+|Stateful\w+"
    r"|Assert|CheckNumerics(V2)?|PrintV2|Empty|DeviceIndex|StatelessRandomGetAlg"
)


def _worth_comparing(library: Library) -> bool:
    nodes = [node for _, node in library.nodes()]
    rounds = tf.config.experimental.tensor_float_32_execution_enabled()
    return rounds and any(map(rounding_edits.rounded_operands, nodes)) and all(map(_can_be_repeated, nodes))


def _can_be_repeated(node: Any) -> bool:
    definition = op_def_registry.get(node.op)
    if definition is None:  # an old kind of function, as in `ctc_loss`, is called by its name
        return all(map(_can_be_repeated, context.context().get_function_def(node.op).node_def))
    if node.op == "PyFuncStateless":
        return False
    edited = "seed2" in node.attr or node.op in COLLECTIVES
    return not definition.is_stateful or edited or bool(_HARMLESS.fullmatch(node.op))


def twin_of(step: Step, library: Library, values: List[Any], origins: Origins) -> Optional[Twin]:
    """`values` are the first replica's inputs, before the step has run."""
    if not _worth_comparing(library):
        return None
    values = [values[index] for index in library.used]
    products = _products(library)
    gradients, written = from_gradient(library)
    gradients += [mark for one, mark in zip(values, written) if one.dtype == tf.resource]

    def run(chosen: Collection[int], share: float) -> List[Result]:
        edited = _alone(library, step.replicas)
        for number, (function, node) in enumerate(_products(edited)):
            if number in chosen:
                rounding_edits.round_operands(function, node, share)
        rounding_edits.make_unique(edited)
        inputs = [new_handle(value_of(one), core(0)) if one.dtype == tf.resource else one for one in values]
        outputs = call(edited.register(), len(step.outputs), inputs, 0)
        outputs += [value_of(one) for one in inputs if one.dtype == tf.resource]
        return [
            Result(one.shape.num_elements() == 1, gradient, one.numpy)
            for one, gradient in zip(outputs, gradients)
            if one.dtype.is_floating
        ]

    return Twin(
        exact=run((), 0),
        products=len(products),
        run=run,
        place_of=lambda number: origins.of([op for op in library.origins(*products[number]) if op is not None])[1],
    )


def _products(library: Library) -> List[Tuple[Any, Any]]:
    return [(function, node) for function, node in library.nodes() if rounding_edits.rounded_operands(node)]


def _alone(library: Library, replicas: int) -> Library:
    library = library.copy()
    rounding_edits.limit_loops(library)
    for number, (function, node) in enumerate(library.nodes()):
        if node.op in COLLECTIVES:
            rounding_edits.as_if_all_alike(function, node, replicas)
        elif node.op in ("PrintV2", "Assert"):
            become(node, "NoOp", [])
        elif "seed2" in node.attr:
            node.attr["seed"].i, node.attr["seed2"].i = 1, number
        else:
            for_plain_kernels(function, node, 0)
    return library
