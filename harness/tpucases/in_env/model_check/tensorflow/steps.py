"""A model's steps. Whatever the model leaves open is assumed, and recorded."""

from typing import Any, Callable, Dict, List

import tensorflow as tf

from ...process.channel import RefusalError
from .data import Data
from .loading import is_keras, keras_of

_DEFAULT_LOSS, _DEFAULT_OPTIMIZER = "mean_squared_error", "adam"


class Step:
    def __init__(self, model: Any, options: Dict[str, Any]) -> None:
        self.model, self.keras, self._options = model, keras_of(model), options
        self.assumed: List[str] = []
        self.signature = None
        if not is_keras(model):
            name = "serving_default" if "serving_default" in model.signatures else sorted(model.signatures)[0]
            self.signature = model.signatures[name]
            self.assumed.append(f"the signature {name!r} is the model: it has no dropout or batch statistics")
        self.data = Data(self, options)
        if options["step"] == "train":
            self.loss, self.optimizer = self._loss(), self._optimizer()

    def forward(self, model: Any, inputs: Any) -> Any:
        return model(inputs, training=False) if self.signature is None else self.signature(**inputs)

    def functions(self, model: Any) -> Dict[str, Callable[[Any], Any]]:
        """By name, the steps of this model or of a copy of it. Each takes a batch."""
        if self._options["step"] == "predict":
            return {"predict": lambda data: self.forward(model, data)}
        if self.signature is not None:
            return {"train": self._train_signature()}
        if model is not self.model or not self._compiled_as_asked():
            model = self._stand_in_for(model) if model is self.model else model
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

    def _stand_in_for(self, model: Any) -> Any:
        """A model with the same layers, so that a notebook's own is not compiled behind its back."""
        if type(model).__name__ in ("Functional", "Sequential") and not self._options["model"]:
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
        if self._options["loss"]:
            self._lookup("loss", self.keras.losses)
            return self._options["loss"]
        if getattr(self.model, "loss", None):
            return self.model.loss
        if getattr(self.model, "optimizer", None) is not None and is_keras(self.model):
            return None  # compiled with no loss: it adds its own
        self.assumed.append(f"the loss is {_DEFAULT_LOSS}, since the model names none (--loss)")
        return _DEFAULT_LOSS

    def _optimizer(self) -> Any:
        if self._options["optimizer"]:
            return self._lookup("optimizer", self.keras.optimizers)
        if getattr(self.model, "optimizer", None) is not None and is_keras(self.model):
            return self.model.optimizer
        self.assumed.append(f"the optimizer is {_DEFAULT_OPTIMIZER}, since the model names none (--optimizer)")
        return self.keras.optimizers.get(_DEFAULT_OPTIMIZER)

    def _lookup(self, option: str, module: Any) -> Any:
        try:
            return module.get(self._options[option])
        except ValueError as error:
            example = "sparse_categorical_crossentropy" if option == "loss" else "adam"
            raise RefusalError(
                f"Keras has no {option} {self._options[option]!r}. Name one such as {example}."
            ) from error
