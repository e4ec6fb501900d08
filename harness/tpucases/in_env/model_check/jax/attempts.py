"""Trace a step of Keras on JAX, or the user's own, for a batch that is only described, and have it judged."""

import itertools
import math
import os
import sys
from typing import Any, Dict, Iterator, List, Optional

import jax
import numpy as np

from ...process.channel import RefusalError
from ...rehearsal.session import Session
from ..examples import described
from ..messages import Model, Tried, TryReplicas
from ..script import CannotCheckError, function_of

_RETURNS = "a Keras model, (model, dataset), or (step, state, batch) for a function step(state, batch)"
_MOST_GUESSES = 16


class Attempts:
    def __init__(self, session: Session, asked: Model, live: None) -> None:
        self._asked, self._reporter = asked, session.reporters["jax"]
        self._steps: Optional[Steps] = None

    def answer(self, message: Any) -> Tried:
        if isinstance(message, TryReplicas):
            raise RefusalError("--replicas is for TensorFlow's strategies. On JAX, use `tpucases rehearse`.")
        if message.bfloat16:
            raise CannotCheckError("On JAX, set the mixed_bfloat16 policy in a factory, and check that.")
        self._reporter.judges = False  # the programs that make the weights are no part of a step
        steps = self._steps = self._steps or _load(self._asked)
        traced = steps.traced(message.batch)
        self._reporter.judges, self._reporter.executes = True, False
        traced["validation" if message.validation else next(iter(traced))].lower().compile()
        versions = {str(name): sys.modules[name].__version__ for name in ("jax", "keras") if name in sys.modules}
        return Tried(versions, steps.assumed, steps.inputs, "validation" in traced)


class Steps:
    """`examples` has "dtype size size ..." for one example of each array in a batch."""

    def __init__(self, step: Any, state: Any, examples: Any) -> None:
        self._step, self._state, self._examples = step, state, examples
        self.assumed: List[str] = []

    @property
    def inputs(self) -> List[Any]:
        first = self._examples[0] if isinstance(self._examples, list) else self._examples
        return [(list(map(int, one.split()[1:])), one.split()[0]) for one in jax.tree.leaves(first)]

    def traced(self, batch: int) -> Dict[str, Any]:
        step = self._step if hasattr(self._step, "trace") else jax.jit(self._step, donate_argnums=0)
        return {"train": step.trace(self._state, _batch(self._examples, batch))}


class KerasSteps(Steps):
    def __init__(self, keras: Any, model: Any, asked: Model) -> None:
        super().__init__(None, None, asked.data)
        self._keras, self._model, self._asked = keras, model, asked
        if asked.step == "train":
            self._compile()

    def traced(self, batch: int) -> Dict[str, Any]:
        """With the first guess at the labels that the model takes. If there is none, the first guess's error."""
        errors = []
        for examples in [self._examples] if self._examples else itertools.islice(self._guesses(), _MOST_GUESSES):
            try:
                traced = self._traced(examples, batch)
            except Exception as error:
                errors.append(error)
            else:
                self._examples = examples
                return traced
        raise errors[0]

    def _compile(self) -> None:
        model, asked = self._model, self._asked
        if model.compiled and not (asked.loss or asked.optimizer):
            return
        loss = asked.loss or getattr(model, "loss", None)
        optimizer = asked.optimizer or getattr(model, "optimizer", None)
        self.assumed += [] if loss else ["the loss is mse (--loss)"]
        self.assumed += [] if optimizer else ["the optimizer is adam (--optimizer)"]
        try:
            model.compile(optimizer or "adam", self._keras.losses.get(loss) if asked.loss else loss or "mse")
        except ValueError as error:
            raise RefusalError(f"--loss or --optimizer is not one of Keras's: {error}") from error

    def _guesses(self) -> Iterator[Any]:
        declared, given = getattr(self._model, "inputs", None) or [], self._asked.input_shapes
        if given and declared and len(given) != len(declared):
            raise RefusalError(f"The model has {len(declared)} inputs. Give --input-shape once for each, in order.")
        types = [one.dtype for one in declared] or ["float32"] * len(given)
        shapes = given or [(one.shape[1:], None) for one in declared]
        if not shapes or any(None in shape for shape, _ in shapes):
            raise RefusalError(
                "The model does not fix the shape of an example, and a TPU compiles for fixed shapes. Give it as in "
                "--input-shape 224,224,3 or --input-shape 128:int32, or have a factory return (model, dataset)."
            )
        flat = [_example(dtype or own, shape) for (shape, dtype), own in zip(shapes, types)]
        inputs = flat[0] if len(flat) == 1 else flat
        if self._asked.step == "train":
            symbolic = jax.tree.map(lambda one: self._keras.KerasTensor(one.shape, one.dtype.name), _batch(inputs, 2))
            outputs, structure = jax.tree.flatten(self._model.compute_output_spec(symbolic))
            kinds = [[_example("float32", one.shape[1:]), _example("int32", one.shape[1:-1])] for one in outputs]
            yield from ([inputs, structure.unflatten(labels)] for labels in itertools.product(*kinds))
        yield [inputs]

    def _traced(self, examples: Any, batch: int) -> Dict[str, Any]:
        model, distribution = self._model, self._keras.distribution.distribution()
        training = self._asked.step == "train"
        data = _batch(examples[:1] if isinstance(examples, list) and not training else examples, batch, distribution)
        if training or not model.built:
            model._symbolic_build(data_batch=jax.tree.map(lambda one: np.zeros((2, *one.shape[1:]), one.dtype), data))
        getattr(model, "_record_training_state_sharding_spec", lambda: None)()  # as `fit` does in older releases
        groups = (model.trainable_variables, model.non_trainable_variables)
        weights = tuple([one.value for one in group] for group in groups)
        if not training:
            return {"predict": jax.jit(model.predict_step).trace(weights, data)}
        slots, metrics = (
            [one.value for one in group] for group in (model.optimizer.variables, model.metrics_variables)
        )
        return {
            "train": jax.jit(model.train_step, donate_argnums=0).trace((*weights, slots, metrics), data),
            "validation": jax.jit(model.test_step, donate_argnums=0).trace((*weights, metrics), data),
        }


def _load(asked: Model) -> Steps:
    source = f"{asked.path}:{asked.function}" if asked.function else asked.path
    if not asked.function and not source.endswith(".keras"):
        raise RefusalError(f"On JAX, check reads a .keras file or file.py:function, and {source} is neither.")
    try:
        made = function_of(asked)() if asked.function else _saved(source, asked.trust)
    except RefusalError:
        raise
    except (Exception, SystemExit) as error:
        raise RefusalError(f"{source} failed to load: {type(error).__name__}: {error}") from error
    if isinstance(made, tuple) and len(made) == 3 and callable(made[0]):
        return Steps(made[0], made[1], described(made[2]))
    model, data = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not hasattr(model, "train_step"):
        raise RefusalError(f"{source} returned {type(made).__name__}. It must return {_RETURNS}.")
    import keras

    if keras.backend.backend() != "jax":
        raise RefusalError(f"{source} uses Keras's {keras.backend.backend()} backend, so it cannot be checked on JAX.")
    if data is not None and asked.data is None:
        asked.data = described(data)
    return KerasSteps(keras, model, asked)


def _saved(path: str, trust: bool) -> Any:
    import keras

    try:
        return keras.models.load_model(path, safe_mode=not trust)
    except ValueError as error:
        if "safe_mode" in str(error):
            name = os.path.basename(path)
            raise RefusalError(f"{name} holds code. If you trust whoever made the file, add --trust.") from error
        raise


def _example(dtype: str, shape: Any) -> str:
    return " ".join([dtype, *map(str, shape)])


def _batch(examples: Any, size: int, distribution: Any = None) -> Any:
    """`size` examples on each core, of as many as the distribution splits a batch over."""
    if isinstance(examples, dict):
        return {name: _batch(part, size, distribution) for name, part in examples.items()}
    if isinstance(examples, (list, tuple)):
        return tuple(_batch(part, size, distribution) for part in examples)
    dtype, *sizes = examples.split()
    shape, sharding = [size, *map(int, sizes)], None
    if distribution:
        sharding = distribution.get_data_layout(shape).backend_layout
        shape[0] *= math.prod(sharding.mesh.shape[axis] for axis in sharding.spec[:1] if axis)
    return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype), sharding=sharding)
