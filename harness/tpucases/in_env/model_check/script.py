"""The generated script's work, under any framework. The rehearsal around it judges each program that it launches."""

import ast
import importlib
import os
import socket
import sys
import traceback
import types
from typing import Any, Callable

from ..process.channel import Channel, RefusalError
from ..process.messages import Message, Refused
from ..rehearsal.messages import Unsure, Waiting
from ..rehearsal.session import Session
from ..rehearsal.user_files import OURS
from .messages import Model, Tried


class CannotCheckError(Exception):
    """The verdict is unknown, for the reason in the text."""


def run(session: Session, channel: Channel, model: Model) -> None:
    """One process tries every batch, so that the model is loaded, and a factory is run, only once."""
    framework = session.request.framework
    if framework == "jax":
        os.environ.setdefault("KERAS_BACKEND", framework)  # a saved model names no backend
    if os.environ.get("KERAS_BACKEND", framework) == framework:
        importlib.import_module(framework)  # a broken environment ends the script here
    trier = Trier(session, model)
    session.tell(Waiting())
    for asked in channel:
        trier.answer(asked)


class Trier:
    def __init__(self, session: Session, model: Model, live: Any = None) -> None:
        """`live` is a Keras model in the user's own process, whose classes no other process could import."""
        self._session, self._model, self._live = session, model, live
        self._attempts: Any = None

    def answer(self, asked: Message) -> None:
        """An error is never a finding, as it may come of a guess at the model's labels."""
        told: Any = Tried()
        try:
            if self._attempts is None:
                framework = self._session.request.framework
                if framework == "tensorflow":
                    require_tensorflow_backend()
                module = importlib.import_module(f".{framework}.attempts", __package__)
                self._attempts = module.Attempts(self._session, self._model, self._live)
            told = self._attempts.answer(asked)
        except RefusalError as error:
            told = Refused(str(error))
        except CannotCheckError as error:
            self._session.tell(Unsure(str(error)))
        except socket.timeout:
            seconds = self._session.request.slice.timeout
            self._session.tell(Unsure(f"The compiler did not finish in {seconds:g} s. --timeout allows it longer."))
        except Exception:
            self._session.tell(Unsure(f"The step could not be traced. {traceback.format_exc().strip()}"))
        self._session.tell(told)


def function_of(model: Model) -> Callable[[], Any]:
    """Run what is left of a factory's file, as an import would."""
    sys.path.insert(0, os.path.dirname(model.path))
    sys.dont_write_bytecode, sys.argv = True, [model.path]
    module = sys.modules["tpucases_model"] = types.ModuleType("tpucases_model")
    module.__file__ = model.path
    source = model.source if model.is_cut else _cut_here(model)
    exec(compile(source, model.path, "exec", dont_inherit=True), vars(module))
    function: Callable[[], Any] = vars(module).get(model.function)  # type: ignore[assignment]
    if not callable(function):
        raise RefusalError(f"{model.path} has no function {model.function!r}. Name one that returns the model.")
    return function


def _cut_here(model: Model) -> str:
    """For a file whose syntax is newer than the harness's Python."""
    ast.parse(model.source, model.path)  # or else simply wrong
    package = sys.modules["tpucases_cutting"] = types.ModuleType("tpucases_cutting")
    package.__path__ = [os.path.join(os.path.dirname(OURS), "cutting")]
    return str(importlib.import_module("tpucases_cutting.factory").source_for(model.source, model.function))


def require_tensorflow_backend() -> None:
    """`check` never changes the user's choice, which a file may also make too late to have an effect here."""
    in_use = sys.modules["keras"].backend.backend() if "keras" in sys.modules else "tensorflow"
    other = {os.environ.get("KERAS_BACKEND") or in_use, in_use} - {"tensorflow"}
    if other:
        raise CannotCheckError(
            f"The model is for Keras's {other.pop()} backend, and this check is of TensorFlow's. "
            "For JAX, check a .keras file or a factory with --jax VERSION, or use `tpucases rehearse`."
        )
