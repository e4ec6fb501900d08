"""The warning that a step which was really executed has given NaN."""

import contextlib
from typing import Any, Iterator, NamedTuple, Optional, Set

import numpy as np

from ..process.messages import Note
from .messages import Place, Warned
from .rounding import Rounding
from .session import Session

_FIX = (
    "look for a log, a root or a division at zero or below it, in the gradient too, and for a learning rate that is "
    "too high."
)


class Cause(NamedTuple):
    sign: str = "gives-nan"  # no case claims this one
    text: str = ""
    place: Optional[Place] = None
    fix: str = _FIX


class Nans:
    """Each step is settled by its first NaN, whether that is worth a warning or not."""

    def __init__(self, session: Session, rounding: Rounding) -> None:
        self._session, self._rounding = session, rounding
        self._settled: Set[str] = set()

    def watches(self, name: str) -> bool:
        return self._session.has_real_values and name not in self._settled and name not in self._rounding.lost

    @contextlib.contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """The script never asked for this work, so an error in it must not reach the script."""
        try:
            yield
        except Exception as error:
            self._settled.add(name)
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            self._session.tell_once(Note(f"{name} was not checked for NaN, as the check failed with {cause}"))

    def settle(self, name: str, call: int, cause: Optional[Cause]) -> None:
        """`cause` is None for a NaN that the script may well expect."""
        self._settled.add(name)
        if cause:
            text = f"{name} gave NaN in call {call}, on inputs that held none. {cause.text}".strip()
            self._session.tell_once(Warned(cause.sign, text, cause.place or self._session.place(), cause.fix))
        self._session.progressed()


def holds_nan(value: Any) -> bool:
    """Of a NumPy array or a number. Only NaN differs from itself, in bfloat16 too."""
    return bool(np.any(value != value))


def is_all_nan(value: Any) -> bool:
    return bool(np.size(value) and np.all(value != value))
