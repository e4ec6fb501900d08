"""Make Keras's `fit`, `evaluate` and `predict` finish in a few steps, on any backend and in Keras 2."""

import functools
import inspect
import math
from typing import Any, Callable, Dict, Optional

from .batches import Few, few_batches, leaves, mapped
from .messages import Shortened
from .session import Session

_DEFAULT_BATCH = 32
_MOST_EPOCHS = 10_000


def shorten(keras: Any, session: Session) -> None:
    calls = _Calls(session, str(keras.__version__))
    for method, step, run in [
        ("fit", "train_step", calls.fit),
        ("evaluate", "test_step", calls.evaluate),
        ("predict", "predict_step", calls.predict),
        *((f"{kind}_on_batch", f"{kind}_step", calls.as_given) for kind in ("train", "test", "predict")),
    ]:
        setattr(keras.Model, method, calls.in_place_of(getattr(keras.Model, method), step, run))


class _Calls:
    def __init__(self, session: Session, version: str) -> None:
        self._session, self._version = session, version

    def in_place_of(self, real: Any, step: str, run: Callable[[Any, Dict[str, Any]], Any]) -> Any:
        signature, session = inspect.signature(real), self._session

        @functools.wraps(real)
        def method(*arguments: Any, **options: Any) -> Any:
            given = dict(signature.bind(*arguments, **options).arguments)
            given.update(given.pop("kwargs", {}))
            outer, session.keras_step, session.keras_version = session.keras_step, step, self._version
            try:
                session.called_keras()
                return run(functools.partial(real, given.pop("self")), given)
            finally:
                session.keras_step = outer

        return method

    def as_given(self, real: Any, given: Dict[str, Any]) -> Any:
        return real(**given)

    def fit(self, real: Any, given: Dict[str, Any]) -> Any:
        first, epochs = given.get("initial_epoch", 0), given.get("epochs", 1)
        _split_off_validation(given)
        self._cut(given, "steps_per_epoch", max(epochs - first, 1))
        if given.get("validation_data") is not None:
            size = given.get("validation_batch_size") or given.get("batch_size")
            few = self._few(given["validation_data"], given.get("validation_steps"), 1, size)
            given.update(validation_data=few.data, validation_steps=few.steps, validation_freq=1)
        self._tell("`fit` was cut to a few steps of one epoch. Its history repeats that epoch.")
        history = real(**{**given, "epochs": min(epochs, first + 1)})
        count = min(epochs - first, _MOST_EPOCHS)
        if getattr(history, "epoch", None):  # scripts plot it against the epochs that they asked for
            history.epoch = list(range(first, first + count))
            history.history = {name: values[-1:] * count for name, values in history.history.items()}
        return history

    def evaluate(self, real: Any, given: Dict[str, Any]) -> Any:
        if not given.get("_use_cached_eval_dataset"):  # as `fit` calls it, with data that is cut already
            self._cut(given, "steps", 1)
        return real(**given)

    def predict(self, real: Any, given: Dict[str, Any]) -> Any:
        import numpy as np

        few = self._few(given.get("x"), given.get("steps"), 1, given.get("batch_size"), count=True)
        outputs = real(**{**given, "x": few.data, "steps": few.steps})
        if not few.rows or all(not isinstance(one, np.ndarray) or len(one) == few.rows for one in leaves(outputs)):
            return outputs
        self._tell("`predict` was cut to a few steps. Its result repeats their rows.")
        return mapped(lambda one: np.resize(one, (few.rows, *one.shape[1:])), outputs)

    def _cut(self, given: Dict[str, Any], steps: str, epochs: int) -> None:
        names = [name for name in ("x", "y", "sample_weight") if given.get(name) is not None]
        data = tuple(given[name] for name in names) if len(names) > 1 else given.get("x")
        if len(names) > 1 and not all(hasattr(one, "shape") for one in leaves(data)):
            return  # plain lists, or a mistake that Keras will name
        few = self._few(data, given.get(steps), epochs, given.get("batch_size"))
        given.update(zip(names, few.data if len(names) > 1 else [few.data]), **{steps: few.steps})

    def _few(self, data: Any, steps: Optional[int], epochs: int, size: Optional[int], count: bool = False) -> Few:
        steps = math.ceil(steps) if steps and steps > 0 else None
        few = few_batches(data, self._session.request.steps, steps, epochs, size or _DEFAULT_BATCH, count)
        if not few.whole:
            self._tell("The end of its data was not reached, so a short last batch would be missed.")
        return few

    def _tell(self, text: str) -> None:
        self._session.tell_once(Shortened(text, self._session.place()))


def _split_off_validation(given: Dict[str, Any]) -> None:
    """Before the cut, so that each part keeps its own last batch."""
    data = tuple(given.get(name) for name in ("x", "y", "sample_weight"))
    arrays = leaves(data)
    if (
        given.get("validation_split")
        and given.get("validation_data") is None
        and all(hasattr(one, "shape") for one in arrays)
    ):
        at = int(arrays[0].shape[0] * (1 - given.pop("validation_split")))
        given.update(zip(("x", "y", "sample_weight"), mapped(lambda array: array[:at], data)))
        given["validation_data"] = mapped(lambda array: array[at:], data)
