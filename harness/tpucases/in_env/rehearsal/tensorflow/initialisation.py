"""Warn of work on a TPU that is not initialised, and of variables that a later initialisation has cleared.

Only a chip raises these errors, so they are no findings.
"""

import weakref
from typing import Any, Optional

import tensorflow as tf

from ...virtual_tpu.tensorflow import tracing
from ...virtual_tpu.tensorflow.private_names import handle_of, ops, resource_variable_ops, serial_number, tpu
from ...virtual_tpu.tensorflow.system import HOST
from ..messages import Place, Warned
from ..patching import replace
from ..session import Session

_NOT_INITIALISED = "This step runs while the TPU is not initialised, which a real one refuses."
_TOO_EARLY = "The script uses variables that it put on the TPU before this line initialised it."
_CLEARED = "This initialises the TPU again, which clears its memory, and the script then uses variables from before it."


def watch_initialisation(session: Session) -> None:
    """It follows the ops that start and stop the TPU, so it does not matter which of TensorFlow's functions asks."""
    watch = _Watch(session)
    replace(tpu, "initialize_system", watch.initialise)
    replace(tpu, "shutdown_system", watch.shut_down)
    tracing.before_each_call.append(watch.step)


class _Watch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._running, self._count = False, 0
        self._place: Optional[Place] = None  # of the last initialisation
        self._since = 0  # a handle with a lower serial number was made before that
        self._checked: Any = weakref.WeakSet()  # the graphs of the steps that have been called since

    def initialise(self, real: Any, *arguments: Any, **options: Any) -> Any:
        self._running, self._count, self._place = True, self._count + 1, self._session.place()
        self._since = ops.uid()
        self._checked.clear()
        if self._count == 2:  # no sooner, since it slows each read
            replace(resource_variable_ops.BaseResourceVariable, "_read_variable_op", self._read)
        return real(*arguments, **options)

    def shut_down(self, real: Any, *arguments: Any, **options: Any) -> Any:
        self._running = False
        self._checked.clear()
        return real(*arguments, **options)

    def step(self, step: tracing.Step) -> None:
        if step.graph in self._checked:
            return
        self._checked.add(step.graph)
        if not self._running:
            self._session.tell_once(Warned("not-initialised", _NOT_INITIALISED, self._session.place()))
            return
        for source in step.sources:
            self._use(source[0])

    def _read(self, real: Any, variable: Any, *arguments: Any, **options: Any) -> Any:
        self._use(handle_of(variable))
        return real(variable, *arguments, **options)

    def _use(self, handle: Any) -> None:
        on_a_core = isinstance(handle, ops.EagerTensor) and handle.dtype == tf.resource and handle.device != HOST
        if on_a_core and serial_number(handle) < self._since:
            sign, text = ("initialised-again", _CLEARED) if self._count > 1 else ("not-initialised", _TOO_EARLY)
            self._session.tell_once(Warned(sign, text, self._place))
