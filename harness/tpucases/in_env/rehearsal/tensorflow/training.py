"""Once a script has made a TPUStrategy, tell where it trains: on the TPU, or on the host."""

import functools
import weakref
from typing import Any, List

import tensorflow as tf

from ...virtual_tpu.tensorflow.private_names import concrete_function, tpu_strategy, tpu_util
from ..messages import Trained
from ..patching import replace
from ..session import Session
from .host_steps import spare_the_host


def watch_training(session: Session) -> None:
    strategies: List[bool] = []
    host_steps: Any = weakref.WeakSet()  # the graphs of the functions that train on the host

    has_scope = functools.lru_cache()(lambda: bool(session.mention_of(r"\.scope\(")))

    def start(real: Any, *arguments: Any, **options: Any) -> None:
        real(*arguments, **options)
        strategies.append(True)
        if len(strategies) == 1:
            replace(tf.GradientTape, "gradient", gradient)
            session.with_each_keras(lambda keras: spare_the_host(keras, session))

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
            session.ran()
            return
        if not hasattr(concrete_function.ConcreteFunction._call_flat, "__wrapped__"):
            replace(concrete_function.ConcreteFunction, "_call_flat", call)
        graph = tf.compat.v1.get_default_graph()
        while hasattr(graph, "outer_graph"):
            host_steps.add(graph)
            graph = graph.outer_graph

    def call(real: Any, function: Any, *arguments: Any, **options: Any) -> Any:
        if function.graph in host_steps and tf.executing_eagerly():
            session.ran()
        return real(function, *arguments, **options)

    replace(tpu_strategy.TPUExtended, "__init__", start)
