"""A Keras model outside the strategy runs on the host. A step of it that would take minutes is only traced."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from ...process.messages import Note
from ...virtual_tpu.limits import FLOPS_OUTSIDE_THE_TPU
from ...virtual_tpu.tensorflow.private_names import tpu_strategy
from ..patching import in_place_of, replace
from ..session import Session

_USUAL_BATCH = 128  # for a size that the trace leaves open


def spare_the_host(keras: Any, session: Session) -> None:
    def with_light_step(name: str, real: Any, model: Any, *arguments: Any, **options: Any) -> Any:
        strategy = getattr(model, "distribute_strategy", None)  # Keras on JAX has none
        if strategy is None or isinstance(strategy.extended, tpu_strategy.TPUExtended) or name in vars(model):
            return real(model, *arguments, **options)
        vars(model)[name] = in_place_of(getattr(model, name), light)
        try:
            return real(model, *arguments, **options)
        finally:
            del vars(model)[name]

    def light(step: Any, data: Any) -> Any:
        if tf.executing_eagerly():
            return step(data)
        traced = tf.function(step).get_concrete_function(data)
        outputs = tf.nest.flatten(traced.structured_outputs)
        plain = all(isinstance(one, tf.Tensor) and one.shape[1:].is_fully_defined() for one in outputs)
        if not plain or sum(map(_flops, traced.graph.get_operations())) < FLOPS_OUTSIDE_THE_TPU:
            return step(data)
        text = f"{step.__name__} of a model outside the TPUStrategy was not executed, and gave zeros: it is too slow."
        session.tell_once(Note(text))
        rows = tf.shape(tf.nest.flatten(data)[0])[0]
        zeros = [tf.zeros([rows if size is None else size for size in one.shape], one.dtype) for one in outputs]
        return tf.nest.pack_sequence_as(traced.structured_outputs, zeros)

    for method, step in [("fit", "train_step"), ("evaluate", "test_step"), ("predict", "predict_step")]:
        replace(keras.Model, method, functools.partial(with_light_step, step))


def _flops(op: Any) -> float:
    """A rough figure: each result of a product takes the weights that lead to it."""
    if not op.type.startswith(("Conv2D", "Conv3D", "MatMul", "BatchMatMul", "Einsum")) or "Backprop" in op.type:
        return 0
    result, weights = (
        [size or _USUAL_BATCH for size in one.shape] if one.shape.rank else [1]
        for one in (op.outputs[0], op.inputs[-1])
    )
    return float(2 * np.prod(result, dtype=float) * (np.prod(weights[:-1]) if "Conv" in op.type else weights[-2:][0]))
