"""A model's steps. Whatever the model leaves open is assumed, and recorded."""

import contextlib
from typing import Any, Callable, Dict, Iterator, List

import tensorflow as tf

from ...process.channel import RefusalError
from ..messages import Model
from ..script import CannotCheckError
from .data import Data
from .loading import is_keras, is_keras3, keras_of, layers_of

_DEFAULT_LOSS, _DEFAULT_OPTIMIZER = "mean_squared_error", "adam"
_POLICY = "mixed_bfloat16"


class Step:
    def __init__(self, model: Any, asked: Model) -> None:
        self.model, self.keras, self._asked = model, keras_of(model), asked
        self.assumed: List[str] = []
        self.signature = None
        if not is_keras(model):
            name = "serving_default" if "serving_default" in model.signatures else sorted(model.signatures)[0]
            self.signature = model.signatures[name]
            self.assumed.append(f"the signature {name!r} is the model: it has no dropout or batch statistics")
        self.data = Data(self, asked)
        if asked.step == "train":
            self.loss, self.optimizer = self._loss(), self._optimizer()

    def forward(self, model: Any, inputs: Any) -> Any:
        return model(inputs, training=False) if self.signature is None else self.signature(**inputs)

    def functions(self, model: Any) -> Dict[str, Callable[[Any], Any]]:
        """By name, the steps of this model or of its copy in bfloat16. Each takes a batch."""
        if self._asked.step == "predict":
            return {"predict": lambda data: self.forward(model, data)}
        if self.signature is not None:
            return {"train": self._train_signature()}
        if model is not self.model or not self._compiled_as_asked():
            model = self._with_the_same_layers(model) if model is self.model else model
            model.compile(optimizer=self.new_optimizer(), loss=self.loss)
        own = self.has_own_train_step()
        if not own and hasattr(model.optimizer, "build") and not getattr(model.optimizer, "built", False):
            model.optimizer.build(model.trainable_variables)
        if own and type(model).test_step is self.keras.Model.test_step and not getattr(self.model, "loss", None):
            return {"train": model.train_step}  # Keras's own validation would have no loss to compute
        return {"train": model.train_step, "validation": model.test_step}

    def new_optimizer(self) -> Any:
        return type(self.optimizer).from_config(self.optimizer.get_config())

    def has_own_train_step(self) -> bool:
        return type(self.model).train_step is not self.keras.Model.train_step

    def _compiled_as_asked(self) -> bool:
        own_loss = getattr(self.model, "loss", None) or None
        return self.optimizer is getattr(self.model, "optimizer", None) and self.loss is own_loss

    def _with_the_same_layers(self, model: Any) -> Any:
        """A copy of a live model, so that a notebook's own is not compiled behind its back."""
        if type(model).__name__ in ("Functional", "Sequential") and not self._asked.path:
            return self.keras.models.clone_model(model, clone_function=lambda layer: layer)
        return model

    def _train_signature(self) -> Callable[..., Any]:
        assert self.signature is not None
        variables = list(self.signature.trainable_variables)
        if not variables:
            raise RefusalError("The SavedModel has no trainable variables. Try --step predict.")
        loss, optimizer = self.keras.losses.get(self.loss), self.new_optimizer()
        optimizer.build(variables)

        def train(data: Any) -> Any:
            inputs, labels = data[:2]
            with tf.GradientTape() as tape:
                pairs = zip(tf.nest.flatten(labels), tf.nest.flatten(self.forward(self.model, inputs)))
                total = tf.add_n([tf.reduce_mean(loss(label, output)) for label, output in pairs])
            gradients = tape.gradient(total, variables, unconnected_gradients="zero")
            optimizer.apply_gradients(zip(gradients, variables))
            return total

        return train

    def _loss(self) -> Any:
        if self._asked.loss:
            self._lookup("loss", self.keras.losses)
            return self._asked.loss
        if getattr(self.model, "loss", None):
            return self.model.loss
        if getattr(self.model, "optimizer", None) is not None and is_keras(self.model):
            return None  # compiled with no loss: it adds its own
        self.assumed.append(f"the loss is {_DEFAULT_LOSS}, since the model names none (--loss)")
        return _DEFAULT_LOSS

    def _optimizer(self) -> Any:
        if self._asked.optimizer:
            return self._lookup("optimizer", self.keras.optimizers)
        if getattr(self.model, "optimizer", None) is not None and is_keras(self.model):
            return self.model.optimizer
        self.assumed.append(f"the optimizer is {_DEFAULT_OPTIMIZER}, since the model names none (--optimizer)")
        return self.keras.optimizers.get(_DEFAULT_OPTIMIZER)

    def _lookup(self, option: str, module: Any) -> Any:
        try:
            return module.get(getattr(self._asked, option))
        except ValueError as error:
            example = "sparse_categorical_crossentropy" if option == "loss" else "adam"
            raise RefusalError(
                f"Keras has no {option} {getattr(self._asked, option)!r}. Name one such as {example}."
            ) from error


@contextlib.contextmanager
def in_bfloat16(model: Any) -> Iterator[Any]:
    """The model as it would be under the mixed bfloat16 policy. A live model is left as it was."""
    keras, layers = keras_of(model), layers_of(model)
    if not is_keras(model):
        raise CannotCheckError("A SavedModel's types are fixed.")
    if any(layer.compute_dtype == "bfloat16" for layer in layers):
        raise CannotCheckError("The model computes in bfloat16 already.")
    if not is_keras3(keras):  # its variables must be made under the policy
        classes = {type(layer).__name__: type(layer) for layer in layers}
        with keras.utils.custom_object_scope(classes):
            yield type(model).from_config(_with_policy(model.get_config()))
        return
    floats = [one for one in layers if one.compute_dtype == "float32" and not isinstance(one, keras.layers.InputLayer)]
    before = [layer.dtype_policy for layer in floats]
    try:
        for layer in floats:
            layer.dtype_policy = _POLICY
        yield model
    finally:
        for layer, policy in zip(floats, before):
            layer.dtype_policy = policy


def _with_policy(config: Any) -> Any:
    if isinstance(config, (list, tuple)):
        return [_with_policy(item) for item in config]
    if not isinstance(config, dict) or config.get("class_name") == "InputLayer":
        return config
    changed = {key: _with_policy(value) for key, value in config.items()}
    return {**changed, "dtype": _POLICY} if "trainable" in config and config.get("dtype") == "float32" else changed
