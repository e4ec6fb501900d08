"""The rig of `--device=tpu-compiler`: TensorFlow's own TPU kernels lower a function, and libtpu compiles it."""

import os
from typing import Any, Callable, NoReturn

import tensorflow as tf

from ...process.messages import Evidence
from ...virtual_tpu.compiler.through_jax import compile_hlo
from ..rig import EndOfCheck, Unexecuted
from .rig import TensorFlowRig, xla_function


class CompilerRig(TensorFlowRig):
    @property
    def newer_libtpu(self) -> str:
        """The library of a libtpu release that is newer than this TensorFlow."""
        return self._request.lent["newer_libtpu"]

    def strategy(self, replicas: Any = None) -> NoReturn:
        raise EndOfCheck("skipped", "needs execution, and --device=tpu-compiler only compiles")

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A call compiles the function for its arguments, which may be `tf.TensorSpec`s, and executes nothing."""
        self._tell(Evidence("tpu-compiler"))

        def call(*arguments: Any) -> Unexecuted:
            specs = [_spec(argument) for argument in tf.nest.flatten(arguments)]  # an export takes flat ones only
            step = xla_function(lambda *flat: function(*tf.nest.pack_sequence_as(arguments, flat)))
            if any(one.dtype == tf.resource for one in step.get_concrete_function(*specs).captured_inputs):
                raise EndOfCheck(
                    "skipped", "needs execution: with no chip, TensorFlow cannot lower variables or tables for a TPU"
                )
            hlo = step.experimental_get_compiler_ir(*specs)(stage="hlo_serialized", platform_name="TPU")
            os.environ.pop("TPU_LOAD_LIBRARY", None)  # off until now, because a started libtpu cannot be forked
            compile_hlo(hlo, self._request.topology, self._request.topology_options)
            return Unexecuted()

        return call


def _spec(argument: Any) -> Any:
    if isinstance(argument, tf.TensorSpec):
        return argument
    tensor = tf.convert_to_tensor(argument)
    return tf.TensorSpec(tensor.shape, tensor.dtype)
