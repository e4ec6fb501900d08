"""The rig of `--device=virtual-tpu`: the TPU's own rig, with the virtual TPU under the resolver."""

import contextlib
import os
import traceback
from typing import Any, Callable

import tensorflow as tf

from ...process.channel import START
from ...process.messages import CheckRequest, Note, VirtualSlice
from ...virtual_tpu.launch import Program
from ..listener import CaseListener
from ..rig import Tell, Unexecuted
from .tpu_rig import TpuRig

_OURS_AND_TENSORFLOWS = (os.path.dirname(START), os.path.dirname(tf.__file__), contextlib.__file__)


class _Listener(CaseListener):
    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self.has_refused = self.shapes_only = False

    def refused(self, program: Program, error: Exception) -> None:
        self.has_refused = True
        raise error

    def may_execute(self, program: Program) -> bool:
        if self.shapes_only:
            done = "compiled" if program.compiled else "traced"
            self._tell(Note(f"A step was given shapes and no data, so it was {done} and not executed."))
        return not self.shapes_only and super().may_execute(program)


class VirtualTpuRig(TpuRig):
    def __init__(self, request: CheckRequest, tell: Tell) -> None:
        from ...virtual_tpu.tensorflow.launch import VirtualTpu

        super().__init__(request, tell)
        self._listener = _Listener(tell)
        slice_ = VirtualSlice(request.cores, request.topology, request.topology_options, request.compiler)
        VirtualTpu(slice_, self._listener).install()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        step, listener = super().compile(function), self._listener

        def call(*arguments: Any) -> Any:
            listener.shapes_only = any(isinstance(one, tf.TensorSpec) for one in tf.nest.flatten(arguments))
            try:
                result = step(*arguments)
                return Unexecuted() if listener.shapes_only else result
            finally:
                listener.shapes_only = False

        return call

    def _raised_by_tpu(self, error: BaseException) -> bool:
        """TensorFlow's TPU code is a part of the virtual TPU. A mistake that any device would meet is not."""
        return self._listener.has_refused or "TPUReplicatedOutput" in str(error)

    def _watch_steps(self) -> None:
        super()._watch_steps()
        for name in ("run", "experimental_distribute_dataset"):
            self._watch(name)

    def _watch(self, name: str) -> None:
        method = getattr(tf.distribute.TPUStrategy, name)

        def call_and_watch(*arguments: Any, **options: Any) -> Any:
            try:
                return method(*arguments, **options)
            except Exception as error:
                files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
                self._listener.has_refused |= all(file.startswith(_OURS_AND_TENSORFLOWS) for file in files)
                raise

        call_and_watch.__module__ = method.__module__  # AutoGraph leaves it alone, and goes on converting the step
        setattr(tf.distribute.TPUStrategy, name, call_and_watch)
