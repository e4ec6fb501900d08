"""Variables as the engine meets them: bare handles."""

from typing import Any, Optional

import tensorflow as tf

from .private_names import resource_variable_ops
from .system import first_core


def value_of(handle: Any) -> Optional[Any]:
    """None if the resource is a table, an iterator or anything else that is no variable."""
    described = getattr(resource_variable_ops.get_eager_safe_handle_data(handle), "shape_and_type", ())
    if not described:
        return None
    try:
        with tf.device(handle.device):
            return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.as_dtype(described[0].dtype))
    except tf.errors.InvalidArgumentError:
        return None


def new_handle(value: Any, device: str) -> Any:
    """A variable that lives as long as its handle. It shares the value's memory until one of them is written."""
    with tf.device(device):
        handle = resource_variable_ops.eager_safe_variable_handle(value, value.shape, None, "copy", graph_mode=False)
        tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle


def on_first_core(handle: Any) -> Any:
    """XLA takes the variables of one device only. For an export, any variable stands in for another resource."""
    value = value_of(handle)
    if value is not None and handle.device == first_core():
        return handle
    return new_handle(tf.constant(0.0) if value is None else value, first_core())
