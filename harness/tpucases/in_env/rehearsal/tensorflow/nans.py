"""Whether a call of a step has made a NaN that the script cannot expect."""

import re
from typing import Any, List, Optional

import tensorflow as tf

from ...virtual_tpu.tensorflow.launch import Call, TensorFlowProgram
from ...virtual_tpu.tensorflow.system import value_of
from ..nans import Cause, holds_nan, is_all_nan

_DIVISIONS = ("Div", "RealDiv", "Mean")
_PAST_THE_TABLE = re.compile(r"indices\[[\d,]*\] = (\d+) is not in \[0, (\d+)\)")


class Watched:
    """Make it before the call, which writes its variables."""

    def __init__(self, program: TensorFlowProgram, call: Call) -> None:
        self._library, self._call = program.functions.library, call
        self._variables = [index for index in self._library.used if call[0][index].dtype == tf.resource]
        # The first replica's stand for all, as reading each replica's would take as long as a small step.
        self._held_nan = any(_has_nan(call[0][index]) for index in self._variables)

    def made_nan(self, outputs: List[List[Any]]) -> bool:
        if self._held_nan or not (any(_has_nan(one) for each in outputs for one in each) or self._spoiled_variable()):
            return False
        fed = [one for each in self._call for one in each if one.dtype != tf.resource]
        return not any(map(_has_nan, fed)) and not self._has_empty_batch(fed)

    def cause(self, outputs: List[List[Any]]) -> Optional[Cause]:
        """None if the script may well expect it."""
        nodes = [node for _, node in self._library.nodes()]
        ops = {node.op for node in nodes}
        # Training in float16 lets gradients overflow, tests them, and skips the update.
        scales_loss = "IsFinite" in ops and any(_is_half(node) for node in nodes)
        if scales_loss or any(_writes_nan(node) for node in nodes):
            return None
        is_whole = any(all(_is_float(one) and is_all_nan(one.numpy()) for one in each) for each in zip(*outputs))
        # Some elements or replicas alone may be 0 / 0, for an absent class or for padding.
        return Cause() if is_whole or self._spoiled_variable() or ops.isdisjoint(_DIVISIONS) else None

    def _spoiled_variable(self) -> bool:
        return any(all(_has_nan(each[index]) for each in self._call) for index in self._variables)

    def _has_empty_batch(self, fed: List[Any]) -> bool:
        """A short last batch may leave a replica no rows. TensorFlow pads it, and feeds its real size beside it."""
        is_padded = any(node.op == "XlaSetDynamicDimensionSize" for _, node in self._library.nodes())
        sizes = [one for one in fed if is_padded and one.dtype == tf.int32 and one.shape.rank == 0]
        return any(one.shape.num_elements() == 0 for one in fed) or any(one.numpy() == 0 for one in sizes)


def index_past_table(error: Optional[BaseException]) -> str:
    """A CPU's kernel refuses such an index, so there is no NaN to see. A negative one is often padding."""
    found = _PAST_THE_TABLE.search(str(error))
    return f"looks up index {found[1]} in a table of {found[2]} rows, for which a TPU gives no error." if found else ""


def _is_float(tensor: Any) -> bool:
    return tensor is not None and bool(tensor.dtype.is_floating)


def _has_nan(tensor: Any) -> bool:
    value = value_of(tensor) if tensor.dtype == tf.resource else tensor
    return value is not None and _is_float(value) and holds_nan(value.numpy())


def _is_half(node: Any) -> bool:
    return "T" in node.attr and node.attr["T"].type == tf.float16.as_datatype_enum


def _writes_nan(node: Any) -> bool:
    is_float = node.op == "Const" and tf.as_dtype(node.attr["dtype"].type).is_floating
    return is_float and holds_nan(tf.make_ndarray(node.attr["value"].tensor))
