"""Which line was outside `strategy.scope()`. Keras 2 checks that in `compile`, but Keras 3 fails only in `fit`."""

import re
import weakref
from typing import Any, List, Optional, Tuple

import tensorflow as tf

from ...process.messages import Note
from ...virtual_tpu.tensorflow.private_names import tpu_strategy
from ..messages import Place
from ..patching import replace
from ..session import Session
from .origins import Origins

_WRONG_SCOPE = re.compile(r"Mixing different tf\.distribute\.Strategy objects|Need to be inside \"with strategy")


def watch_scope(session: Session, origins: Origins) -> None:
    # By model, the line of its last `compile`, and by optimizer, the line that made it. None for one inside a scope.
    outside: Any = weakref.WeakKeyDictionary()
    failed: List[Tuple[BaseException, Any]] = []

    def record(real: Any, owner: Any, *arguments: Any, **options: Any) -> Any:
        outside[owner] = None if tf.distribute.has_strategy() else session.place()
        return real(owner, *arguments, **options)

    def use(real: Any, model: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return real(model, *arguments, **options)
        except RuntimeError as error:
            if _WRONG_SCOPE.search(str(error)):
                failed[:] = [(error, model)]  # Keras takes its own frames out of the traceback
            raise

    def cause_of(error: BaseException) -> Optional[Place]:
        model = next((model for raised, model in failed if raised is error), None)
        if model is None:
            return None
        is_on_tpu = isinstance(model.distribute_strategy.extended, tpu_strategy.TPUExtended)
        optimizer = getattr(model, "optimizer", None)
        suspects: List[Tuple[str, Optional[Place]]] = [
            ("makes the model", None if is_on_tpu else origins.made_at(model)),
            ("compiles the model", outside.get(model)),
            ("makes the optimizer", optimizer and outside.get(optimizer)),
        ]
        for what, place in suspects:
            if place:
                session.tell_once(Note(f"The line that {what} is outside strategy.scope(). Keras fails only later."))
                return place
        return None

    def watch(keras: Any) -> None:
        if hasattr(keras, "ops"):  # Keras 3
            # Not on Model itself: `load_model` does not compile a model whose class overrides `compile`.
            trainer = next(base for base in keras.Model.__mro__[::-1] if "compile" in vars(base))
            replace(trainer, "compile", record)
            replace(keras.optimizers.Optimizer, "__init__", record)
            for method in ("fit", "evaluate"):
                replace(keras.Model, method, use)

    session.cause_of = cause_of
    session.with_each_keras(watch)
