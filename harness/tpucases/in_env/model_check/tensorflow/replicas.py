"""Train a model on one logical CPU and on several, from the same weights and data."""

import functools
import inspect
import math
from typing import Any, Dict, List, Tuple

import numpy as np
import tensorflow as tf

from ...process.channel import RefusalError
from ...rigs.tensorflow.rig import local_strategy
from ..messages import Model, Trial, Tried
from .loading import is_keras, layers_of, load, versions
from .step import Step

_EARLY_STEPS = 3  # weights are compared this early, before rounding errors can grow
_RATE = 1e-3


def train_on_replicas(asked: Model, replicas: int, batch: int) -> Tried:
    several, one = local_strategy("CPU", replicas), tf.distribute.get_strategy()
    # Enough for a total that is multiplied by the number of replicas in each step to overflow float32.
    steps = math.ceil(128 / math.log2(replicas)) + 17
    start: List[Any] = []
    examples: List[Any] = []

    def train(strategy: Any, steps: int) -> Tuple[Step, Any, Dict[str, float], bool]:
        model = load(asked, lambda: strategy)
        with strategy.scope():
            if not is_keras(model):
                raise RefusalError("--replicas trains with Keras's `fit`, and this SavedModel holds no Keras model.")
            step = Step(model, asked)
            # Adam would hide a gradient of the wrong size.
            optimizer = step.new_optimizer() if asked.optimizer else step.keras.optimizers.SGD(_RATE)
            model.compile(optimizer=optimizer, loss=step.loss, metrics=_metrics_of(step))
        if not examples:
            examples.append(_examples(step, replicas * batch))
        start[:] = start or model.get_weights()
        model.set_weights(start)
        before, early = _trainable(model), []

        def keep_early_weights(number: int, logs: Any = None) -> None:
            if number + 1 == _EARLY_STEPS:
                early.append(_trainable(model))

        keep = step.keras.callbacks.LambdaCallback()
        keep.on_train_batch_end = keep_early_weights
        data = tf.data.Dataset.from_tensors(examples[0]).repeat()
        _put_in_inference_mode(model)
        history = model.fit(data, steps_per_epoch=steps, callbacks=[keep], verbose=0).history
        metrics = {name: float(np.mean(values[-1])) for name, values in history.items()}
        return step, early[0] - before, metrics, bool(np.isfinite(_trainable(model)).all())

    step, change, metrics, finite = train(one, steps)
    _, again, _, _ = train(one, _EARLY_STEPS)
    _, change_on_several, metrics_on_several, finite_on_several = train(several, steps)
    size = float(np.linalg.norm(change)) or math.nan
    trial = Trial(
        replicas=replicas,
        steps=steps,
        own_train_step=step.has_own_train_step(),
        noise=float(np.linalg.norm(again - change)) / size,
        difference=float(np.linalg.norm(change_on_several - change)) / size,
        scale=float(np.linalg.norm(change_on_several)) / size,
        finite_on_one=finite,
        finite_on_several=finite_on_several,
        metrics={name: (value, metrics_on_several.get(name, math.nan)) for name, value in metrics.items()},
    )
    return Tried(versions(step.keras), [one for one in step.assumed if "--optimizer" not in one], trial=trial)


def _put_in_inference_mode(model: Any) -> None:
    """No dropout, noise or batch statistics, all of which rightly differ between replicas."""

    def not_training(call: Any, position: int) -> Any:
        @functools.wraps(call)
        def call_for_inference(*arguments: Any, **options: Any) -> Any:
            if len(arguments) > position:
                return call(*arguments[:position], False, *arguments[position + 1 :], **options)
            return call(*arguments, **{**options, "training": False})

        return call_for_inference

    for layer in [model, *layers_of(model)]:
        parameters = list(inspect.signature(layer.call).parameters)
        if "training" in parameters:
            vars(layer)["call"] = not_training(layer.call, parameters.index("training"))


def _metrics_of(step: Step) -> Any:
    """The metrics that the model was compiled with, made anew."""
    config = getattr(step.model, "get_compile_config", lambda: None)() or {}
    return step.keras.utils.deserialize_keras_object(config["metrics"]) if config.get("metrics") else None


def _trainable(model: Any) -> Any:
    return np.concatenate([np.zeros(0), *(np.ravel(variable.numpy()) for variable in model.trainable_variables)])


def _examples(step: Step, count: int) -> Any:
    random = np.random.RandomState(0)

    def fill(spec: Any) -> Any:
        if not (spec.dtype.is_floating or spec.dtype.is_integer or spec.dtype.is_bool):
            raise RefusalError(f"--replicas makes up its data, and cannot make up {spec.dtype.name} inputs.")
        # 0 and 1 are valid in any vocabulary and any set of classes.
        values = random.uniform(0, 1 if spec.dtype.is_floating else 2, spec.shape.as_list())
        return tf.cast(values if spec.dtype.is_floating else np.floor(values), spec.dtype)

    specs, _ = step.data.fitting(count, tf.function(step.model.train_step).get_concrete_function)
    return tf.nest.map_structure(fill, specs)
