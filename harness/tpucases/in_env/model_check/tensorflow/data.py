"""The shapes and types of a batch for a model: from its dataset if there is one, and otherwise found by trying."""

import contextlib
import itertools
from typing import Any, Callable, Iterator, List, Tuple

import tensorflow as tf

from ...process.channel import RefusalError
from ..messages import Model
from .loading import is_keras, layers_of

_MOST_GUESSES = 16


class Data:
    """A guess is the specs of one example, in the structure in which the step gets a batch."""

    def __init__(self, step: Any, asked: Model) -> None:
        self._step, self._asked = step, asked
        self._guesses: List[Any] = []

    def fitting(self, batch: int, trace: Callable[[Any], Any]) -> Tuple[Any, Any]:
        """The first batch's specs that `trace` takes, and its result. If there is none, the first guess's error."""
        errors = []
        for guess in self._guesses or list(itertools.islice(self._guess(), _MOST_GUESSES)):
            specs = _batched(guess, batch)
            try:
                traced = trace(specs)
            except Exception as error:
                errors.append(error)
            else:
                self._guesses = [guess]
                return specs, traced
        raise errors[0]

    def _guess(self) -> Iterator[Any]:
        step, training = self._step, self._asked.step == "train"
        if self._asked.data is not None:
            given = _specs(self._asked.data)
            yield given[0] if isinstance(given, tuple) and not training else given
            return
        own = training and is_keras(step.model) and step.has_own_train_step()
        for inputs in self._inputs(or_of_parts=own):
            outputs = self._outputs(inputs, required=not own)
            labels = self._labels(outputs, required=not own) if training and outputs is not None else []
            alone = not training or (step.loss is None and not own)  # it adds its own loss
            yield from [inputs] if alone else ()
            yield from ((inputs, one) for one in labels)
            yield from [inputs, (inputs, inputs), (inputs, tf.TensorSpec([], tf.int32))] if own else ()

    def _outputs(self, inputs: Any, required: bool) -> Any:
        def forward(x: Any) -> Any:
            return self._step.forward(self._step.model, x)

        try:
            return tf.function(forward).get_concrete_function(_batched(inputs, 2)).structured_outputs
        except Exception as error:
            if not required:  # a GAN has no `call`
                return None
            if not isinstance(error, (ValueError, TypeError)):
                raise
            shapes = [spec.shape.as_list() for spec in tf.nest.flatten(inputs)]
            lines = [line.strip() for line in str(error).splitlines()]
            why = [line for line in lines if "incompatible" in line or "Error: " in line] or lines
            raise RefusalError(f"The model does not take examples of shape {shapes}. {' '.join(why)}") from error

    def _labels(self, outputs: Any, required: bool) -> Iterator[Any]:
        """Like the outputs, or class numbers. A loss's name only says which to try first."""
        flat, loss = tf.nest.flatten(outputs), self._step.loss
        if not all(output.shape[1:].is_fully_defined() for output in flat):
            if required:
                raise RefusalError(
                    "The size of the model's output depends on the data, so no labels fit. Try --step predict."
                )
            return
        if isinstance(loss, dict):
            names = sorted(outputs) if isinstance(outputs, dict) else self._step.model.output_names
            losses = [loss.get(name) for name in names]
        else:
            losses = list(loss) if isinstance(loss, (list, tuple)) else [loss] * len(flat)
        choices = []
        for output, one in zip(flat, losses):
            dense, sparse = tf.TensorSpec(output.shape[1:]), tf.TensorSpec(output.shape[1:-1], tf.int32)
            first = [sparse, dense] if "sparse" in f"{getattr(one, '__name__', one)}".lower() else [dense, sparse]
            choices.append([*first, tf.TensorSpec([*sparse.shape, 1], tf.int32)])
        yield from (tf.nest.pack_sequence_as(outputs, list(specs)) for specs in itertools.product(*choices))

    def _inputs(self, or_of_parts: bool) -> List[Any]:
        """A model that is only a `train_step` around other models takes what one of those takes."""
        declared, given = self._declared(), self._asked.input_shapes
        if declared is None and or_of_parts and not given:
            parts = [_declared_by(part) for part in layers_of(self._step.model) if is_keras(part)]
            found = [_examples(one, []) for one in parts if one is not None]
            if found:
                self._step.assumed.append("an example is the input of one of the model's parts (--input-shape)")
                return sorted(found, key=lambda one: -tf.nest.flatten(one)[0].shape.num_elements())
        return [_examples(declared, given)]

    def _declared(self) -> Any:
        step = self._step
        if step.signature is not None:
            return dict(step.signature.structured_input_signature[1])
        declared = _declared_by(step.model)
        if declared is None:
            with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):  # subclassed, once built
                declared = tf.TensorSpec(step.model.get_build_config()["input_shape"])
                if not self._asked.input_shapes:
                    step.assumed.append("the input is float32 (--input-shape SHAPE:TYPE)")
        return declared


def _declared_by(model: Any) -> Any:
    with contextlib.suppress(AttributeError, ValueError):
        return model.input
    inputs = getattr(model, "inputs", None)
    return (inputs[0] if len(inputs) == 1 else inputs) if inputs else None


def _examples(declared: Any, given: List[Any]) -> Any:
    """The shape and type of one example, for each input."""
    flat = tf.nest.flatten(declared) if declared is not None else [tf.TensorSpec(None)] * len(given)
    if given and len(given) != len(flat):
        raise RefusalError(f"The model has {len(flat)} inputs. Give --input-shape once for each, in order.")
    if given:
        specs = [tf.TensorSpec(shape, dtype or one.dtype) for one, (shape, dtype) in zip(flat, given)]
    else:
        specs = [tf.TensorSpec(tf.TensorShape(one.shape)[1:], one.dtype) for one in flat]
    if not specs or not all(spec.shape.is_fully_defined() for spec in specs):
        known = f" ({', '.join(str(spec.shape) for spec in specs)})" if specs else ""
        raise RefusalError(
            f"The model does not fix the shape of an example{known}, and a TPU compiles for fixed shapes. "
            "Give it without the batch, as in --input-shape 224,224,3 or --input-shape 128:int32, or have a factory "
            "return (model, dataset)."
        )
    if declared is None:
        return specs[0] if len(specs) == 1 else specs
    return tf.nest.pack_sequence_as(declared, specs)


def _batched(example: Any, batch: int) -> Any:
    return tf.nest.map_structure(lambda one: tf.TensorSpec([batch, *one.shape], one.dtype), example)


def _specs(described: Any) -> Any:
    """From what `examples.described` gives."""
    if isinstance(described, dict):
        return {name: _specs(part) for name, part in described.items()}
    if isinstance(described, list):
        return tuple(map(_specs, described))
    dtype, *shape = described.split()
    return tf.TensorSpec(list(map(int, shape)), dtype)
