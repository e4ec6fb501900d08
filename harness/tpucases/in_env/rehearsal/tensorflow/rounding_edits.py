"""The edits that let a step run on one replica, with a TPU's rounding of products written out."""

import functools
import itertools
import re
from typing import Any, Tuple

import tensorflow as tf

from ...virtual_tpu.tensorflow.library import Library, add, become, constant, type_of
from ...virtual_tpu.tensorflow.private_names import attr_value_pb2

# The ops that become XLA's `dot` or `convolution`, and which of their inputs are the operands.
_OPERANDS = {
    r"(Batch)?MatMul(V\d)?|Einsum|Conv([23]D)?|DepthwiseConv2dNative": (0, 1),
    r"(Conv[23]D|DepthwiseConv2dNative)BackpropInput(V2)?": (1, 2),
    r"(Conv[23]D|DepthwiseConv2dNative)BackpropFilter(V2)?": (0, 2),
}
_AXES = "split_dimension", "concat_dimension"
_MOST_TURNS = 1000
_copies = itertools.count()


def rounded_operands(node: Any) -> Tuple[int, ...]:
    """The positions of a float32 product's operands among its inputs. Any other op has none."""
    inputs = _operands_of(node.op)
    if not inputs or (node.op == "Einsum" and node.attr["N"].i < 2):
        return ()
    kinds = {node.attr[name].type for name in ("T", "Ta", "Tb") if name in node.attr}
    return inputs if kinds == {tf.float32.as_datatype_enum} else ()


@functools.lru_cache(maxsize=None)
def _operands_of(op: str) -> Tuple[int, ...]:
    return next((inputs for ops, inputs in _OPERANDS.items() if re.fullmatch(ops, op)), ())


def round_operands(function: Any, node: Any, share: float) -> None:
    """They get that share of the rounding error."""
    for index in rounded_operands(node):
        name, exact = f"{node.name}/operand{index}", node.input[index]
        short = _add(function, name + "/short", "Cast", [exact], "y", SrcT=tf.float32, DstT=tf.bfloat16)
        rounded = _add(function, name + "/rounded", "Cast", [short], "y", SrcT=tf.bfloat16, DstT=tf.float32)
        if share != 1:
            error = _add(function, name + "/error", "Sub", [rounded, exact], "z", T=tf.float32)
            factor = constant(function, name + "/share", float(share))
            part = _add(function, name + "/part", "Mul", [error, factor], "z", T=tf.float32)
            rounded = _add(function, name + "/moved", "AddV2", [exact, part], "z", T=tf.float32)
        node.input[index] = rounded


def as_if_all_alike(function: Any, node: Any, replicas: int) -> None:
    """An exchange between replicas that all bring this one's value."""
    value, kind = node.input[0], type_of(node)
    if node.op == "AllToAll":
        pieces = node.attr["split_count"].i
        split, join = (constant(function, f"{node.name}/{axis}", node.attr[axis].i) for axis in _AXES)
        count = attr_value_pb2.AttrValue(i=pieces)
        first = add(function, node.name + "/first", "Split", [split, value], num_split=count, T=kind)
        if pieces > 1:
            value = add(
                function, node.name + "/all", "ConcatV2", [first] * pieces + [join], N=count, T=kind, Tidx=tf.int32
            )
    elif node.op == "CrossReplicaSum" or (node.op == "XlaAllReduce" and node.attr["reduce_op"].s == b"Add"):
        factor = constant(function, node.name + "/replicas", kind.as_numpy_dtype(replicas))
        value = _add(function, node.name + "/sum", "Mul", [value, factor], "z", T=kind)
    become(node, "Identity", [value], T=kind)


def limit_loops(library: Library) -> None:
    """A loop that waits for a tolerance may never end with the rounding. TensorFlow counts turns in its first input."""
    for name in {node.attr["cond"].func.name for _, node in library.nodes() if node.op in ("While", "StatelessWhile")}:
        condition = library.functions[name]
        turn, result = condition.signature.input_arg[0], condition.signature.output_arg[0].name
        if "loop_counter" not in turn.name:  # no `tf.while_loop`
            continue
        kind = tf.as_dtype(turn.type)
        most = constant(condition, "turns/most", kind.as_numpy_dtype(_MOST_TURNS))
        early = _add(condition, "turns/early", "Less", [turn.name, most], "z", T=kind)
        condition.ret[result] = _add(condition, "turns/go_on", "LogicalAnd", [condition.ret[result], early], "z")


def make_unique(library: Library) -> None:
    """TensorFlow keeps the kernels of a function that it has run, and a random op would go on from where it was."""
    number = next(_copies)
    for function in library.functions.values():
        constant(function, "copy/number", number)


def _add(function: Any, name: str, op: str, inputs: Any, result: str, **attributes: Any) -> str:
    add(function, name, op, inputs, **attributes)
    return f"{name}:{result}:0"
