"""Temporary changes to a model's layers. A notebook's model must be as it was afterwards."""

import contextlib
import functools
import inspect
import re
from typing import Any, Callable, Dict, Iterator, List, Optional

import tensorflow as tf

from .loading import is_keras, is_keras3, keras_of

_POLICY = "mixed_bfloat16"


def layers_of(model: Any) -> List[Any]:
    return list(model._flatten_layers(include_self=False)) if is_keras(model) else []


@contextlib.contextmanager
def _calls_replaced(layers: List[Any], replace: Callable[[Any], Callable[..., Any]]) -> Iterator[None]:
    before = [vars(layer).get("call") for layer in layers]
    try:
        for layer in layers:
            vars(layer)["call"] = functools.wraps(layer.call)(replace(layer))
        yield
    finally:
        for layer, call in zip(layers, before):
            vars(layer).pop("call", None)
            vars(layer).update({"call": call} if call else {})


class Marks:
    """Name scopes that tell which layer made an op. Keras's own cannot: `dense_1` may be a second call of `dense`."""

    def __init__(self) -> None:
        self.layers: Dict[str, str] = {}

    def on(self, model: Any) -> Any:
        def marked(layer: Any) -> Callable[..., Any]:
            call, mark = layer.call, f"tpucases{len(self.layers)}layer"
            self.layers[mark] = layer.name

            def call_in_scope(*arguments: Any, **options: Any) -> Any:
                with tf.name_scope(mark):
                    return call(*arguments, **options)

            return call_in_scope

        return _calls_replaced(layers_of(model), marked)

    def layer_in(self, op_name: str) -> Optional[str]:
        """The innermost layer whose scope is in an op's name."""
        found = re.findall(r"tpucases\d+layer", op_name)
        return self.layers.get(found[-1]) if found else None


def in_inference_mode(model: Any) -> Any:
    """No dropout, noise or batch statistics, all of which rightly differ between replicas."""

    def not_training(layer: Any) -> Callable[..., Any]:
        call, position = layer.call, list(inspect.signature(layer.call).parameters).index("training")

        def call_for_inference(*arguments: Any, **options: Any) -> Any:
            if len(arguments) > position:
                return call(*arguments[:position], False, *arguments[position + 1 :], **options)
            return call(*arguments, **{**options, "training": False})

        return call_for_inference

    layers = [model, *layers_of(model)]
    return _calls_replaced(
        [one for one in layers if "training" in inspect.signature(one.call).parameters], not_training
    )


@contextlib.contextmanager
def in_bfloat16(model: Any) -> Iterator[Any]:
    """The model as it would be under the mixed bfloat16 policy."""
    keras, layers = keras_of(model), layers_of(model)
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
