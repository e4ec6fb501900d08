"""Trace a model's step for a batch that is only described, and hand it to the virtual TPU to judge."""

import contextlib
from typing import Any, Callable, Optional

import tensorflow as tf

from ...process.channel import RefusalError
from ...rehearsal.session import Session
from ...versions import TENSORFLOW_FOR_EXPORT
from ..messages import Model, Tried, TryReplicas, TryStep
from .loading import is_keras, load, versions
from .step import Step, in_bfloat16


class Attempts:
    def __init__(self, session: Session, asked: Model, live: Any) -> None:
        self._session, self._asked, self._live = session, asked, live
        self._step: Optional[Step] = None
        self._strategy: Any = None  # with none, the steps are one core's
        # There is none in the user's own process, nor in a TensorFlow that is too old for the virtual TPU's strategy.
        self._reporter = session.reporters.get("tensorflow")

    def answer(self, message: Any) -> Tried:
        if isinstance(message, TryReplicas):
            from .replicas import train_on_replicas

            return train_on_replicas(self._asked, message.replicas, message.batch)
        too_old = TENSORFLOW_FOR_EXPORT.refusal(tf.__version__)
        if too_old:
            raise RefusalError(too_old)
        self._step = self._step or self._load()
        if self._reporter:
            return self._judge(self._step, message, self._reporter)
        from ...rehearsal.tensorflow.origins import Origins
        from ...rehearsal.tensorflow.reporter import TensorFlowReporter

        origins = Origins(self._session)
        with origins.following_layers(self._step.keras):
            return self._judge(self._step, message, TensorFlowReporter(self._session, origins))

    def _load(self) -> Step:
        def tpu_strategy() -> Any:
            return tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver())

        model = self._live
        if model is None:
            model = load(self._asked, tpu_strategy if self._reporter else tf.distribute.get_strategy)
            if is_keras(model) and type(model.distribute_strategy).__name__.startswith("TPUStrategy"):
                self._strategy = model.distribute_strategy
        with self._scope():
            return Step(model, self._asked)

    def _scope(self) -> Any:
        return (self._strategy or tf.distribute.get_strategy()).scope()

    def _judge(self, step: Step, asked: TryStep, reporter: Any) -> Tried:
        from ...virtual_tpu.tensorflow.launch import judge

        with contextlib.ExitStack() as stack:
            with self._scope():
                model = stack.enter_context(in_bfloat16(step.model)) if asked.bfloat16 else step.model
                functions = step.functions(model)
            name = "validation" if asked.validation else self._asked.step
            data, (traced, values) = step.data.fitting(
                asked.batch, lambda specs: self._traced(name, functions[name], specs)
            )
        reporter.executes = False
        judge(traced, values, self._session.request.slice, reporter)
        examples = tf.nest.flatten(data[0] if isinstance(data, tuple) else data)
        inputs = [(one.shape.as_list()[1:], one.dtype.name) for one in examples]
        return Tried(versions(step.keras), step.assumed, inputs, "validation" in functions)

    def _traced(self, name: str, function: Callable[[Any], Any], data: Any) -> Any:
        from ...virtual_tpu.tensorflow.tracing import only_traced

        def on_a_core(data: Any) -> Any:
            return tf.nest.map_structure(tf.convert_to_tensor, function(data))

        def step(data: Any) -> None:
            if self._strategy:
                self._strategy.run(function, args=(data,))
            else:
                tf.compat.v1.tpu.rewrite(on_a_core, [data])

        step.__name__ = f"{name}_step"
        return only_traced(tf.function(step), data)
