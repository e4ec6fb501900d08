"""Once a script has made a TPUStrategy, tell where it trains: on the TPU, or on the host."""

import functools
import weakref
from typing import Any, List

import numpy as np
import tensorflow as tf

from ...process.messages import Note
from ...virtual_tpu.limits import FLOPS_OUTSIDE_THE_TPU
from ...virtual_tpu.tensorflow.private_names import concrete_function, tpu_strategy, tpu_util
from ..messages import Trained
from ..patching import in_place_of, replace
from ..session import Session

_USUAL_BATCH = 128  # for a size that the trace leaves open


def watch_training(session: Session) -> None:
    strategies: List[bool] = []
    host_steps: Any = weakref.WeakSet()  # the graphs of the functions that train on the host

    has_scope = functools.lru_cache()(lambda: bool(session.mention_of(r"\.scope\(")))

    def start(real: Any, *arguments: Any, **options: Any) -> None:
        real(*arguments, **options)
        strategies.append(True)
        if len(strategies) == 1:
            replace(tf.GradientTape, "gradient", gradient)
            session.with_each_keras(lambda keras: _spare_the_host(keras, session))

    def gradient(real: Any, tape: Any, target: Any, sources: Any, *arguments: Any, **options: Any) -> Any:
        if any(hasattr(source, "assign") for source in tf.nest.flatten(sources)):
            on_tpu = tpu_util.enclosing_tpu_context() is not None
            session.tell_once(Trained(on_tpu, session.keras_step is not None, session.place(), has_scope()))
            if not on_tpu and session.keras_step is None:
                count_as_step()
        return real(tape, target, sources, *arguments, **options)

    def count_as_step() -> None:
        """Or its loop would run to the end."""
        if tf.executing_eagerly():
            session.ran(repeats=True)
            return
        if not hasattr(concrete_function.ConcreteFunction._call_flat, "__wrapped__"):
            replace(concrete_function.ConcreteFunction, "_call_flat", call)
        graph = tf.compat.v1.get_default_graph()
        while hasattr(graph, "outer_graph"):
            host_steps.add(graph)
            graph = graph.outer_graph

    def call(real: Any, function: Any, *arguments: Any, **options: Any) -> Any:
        if function.graph in host_steps and tf.executing_eagerly():
            session.ran(repeats=True)
        return real(function, *arguments, **options)

    replace(tpu_strategy.TPUExtended, "__init__", start)


def _spare_the_host(keras: Any, session: Session) -> None:
    """A Keras model outside the strategy runs on the host. A step of it that would take minutes is only traced."""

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
