"""The rig of `--device=tpu`. That of `--device=virtual-tpu` builds on it."""

from typing import Any, Callable, Optional

import tensorflow as tf

from ...process.messages import Evidence
from ...process.network import pin_listeners_to_loopback
from ..rig import EndOfCheck, RigError
from .rig import TensorFlowRig, require_placement


class TpuRig(TensorFlowRig):
    """The evidence is the TPU's only once a step has been made for it, and only for a failure that is the step's."""

    _stepped = False

    def strategy(self, replicas: Optional[int] = None) -> Any:
        if self._strategy is None:
            resolver = _connect(self._request.tpu)
            if self._request.tpu != "local":
                pin_listeners_to_loopback()  # connecting opens a server in this process too
            strategy = _tpu_strategy(resolver, self._request.tpu)
            require_placement(strategy)
            self._watch_steps()
            self._strategy = strategy
        cores = self._strategy.num_replicas_in_sync
        if replicas and cores < replicas:
            raise EndOfCheck("skipped", f"needs {replicas} replicas, and this TPU has {cores}")
        return self._strategy

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A TPU compiles every step. A `tf.TensorSpec` among the arguments stands for a tensor of any content."""
        step = self._step(function)
        return lambda *arguments: step(*tf.nest.map_structure(_tensor_for, arguments))

    def failed(self, error: BaseException) -> None:
        self._tell(Evidence(self._request.evidence if self._raised_by_tpu(error) else "cpu"))

    def _raised_by_tpu(self, error: BaseException) -> bool:
        return self._stepped and isinstance(error, tf.errors.OpError) and "IteratorGetNext" not in error.message

    def _watch_steps(self) -> None:
        from tensorflow.python.tpu import tpu

        replicate = tpu.split_compile_and_replicate

        def replicate_and_tell(*arguments: Any, **options: Any) -> Any:
            made = replicate(*arguments, **options)
            self._stepped = True
            self._tell(Evidence(self._request.evidence))
            return made

        tpu.split_compile_and_replicate = replicate_and_tell


def _tensor_for(argument: Any) -> Any:
    if not isinstance(argument, tf.TensorSpec):
        return argument
    with tf.device("/CPU:0"):  # never written, so it takes none of the host's memory
        return tf.raw_ops.Empty(shape=argument.shape, dtype=argument.dtype, init=False)


def _connect(address: str) -> Any:
    """Connect to the TPU, and return its resolver."""
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu=address)
        tf.config.experimental_connect_to_cluster(resolver)
    except Exception as error:
        raise RigError(f"Cannot connect to the TPU {address!r}: {type(error).__name__}: {error}") from error
    return resolver


def _tpu_strategy(resolver: Any, address: str) -> Any:
    if not tf.config.list_logical_devices("TPU"):
        raise RigError(
            f"TensorFlow {tf.__version__} reached {address!r} but found no TPU device there. On a TPU VM, install "
            "tensorflow-tpu in place of tensorflow; with --tpu, check that the address is a TPU worker's."
        )
    try:
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except Exception as error:
        raise RigError(f"Cannot initialise the TPU {address!r}: {type(error).__name__}: {error}") from error
    return (getattr(tf.distribute, "TPUStrategy", None) or tf.distribute.experimental.TPUStrategy)(resolver)
