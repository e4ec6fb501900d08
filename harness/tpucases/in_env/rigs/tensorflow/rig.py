"""TensorFlow's rig: strategies, XLA and loopback workers."""

import importlib
import inspect
from typing import Any, Callable, Dict, Optional

import tensorflow as tf

from ...process.messages import Evidence
from ...versions import release
from ..rig import Rig, RigError
from .worker import Worker


class TensorFlowRig(Rig):
    _strategy: Any = None

    @property
    def keras2(self) -> Any:
        """Keras 2: `tf.keras` up to TensorFlow 2.15, and tf-keras after it."""
        return tf.keras if release(tf.__version__) < (2, 16) else importlib.import_module("tf_keras")

    def strategy(self, replicas: Optional[int] = None) -> Any:
        """The strategy of the chosen device, made on the first call."""
        if self._strategy is None:
            device = self._request.device
            strategy = local_strategy(device.upper(), replicas)
            require_placement(strategy)
            self._tell(Evidence(device))
            self._strategy = strategy
        return self._strategy

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run a step in a `tf.function` under the strategy, and return the first replica's result."""
        return self._step(function)(*arguments)

    def _step(self, function: Callable[..., Any]) -> Callable[..., Any]:
        strategy = self.strategy()
        # Chosen out here, since AutoGraph converts all that the step holds, and does so anew in each check.
        run = getattr(strategy, "run", None) or strategy.experimental_run_v2  # its name before TensorFlow 2.2

        def step(*arguments: Any) -> Any:  # TPUStrategy names its ops after this, and refuses a lambda's name
            return run(function, args=arguments)

        def first(result: Any) -> Any:
            return strategy.experimental_local_results(result)[0]

        traced = tf.function(step)
        return lambda *arguments: tf.nest.map_structure(first, traced(*arguments))

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, compiled by XLA for the chosen device as a TPU compiles every step."""
        strategy = self.strategy()
        compiled = xla_function(function)

        def call(*arguments: Any) -> Any:
            with tf.device(strategy.extended.worker_devices[0]):
                return compiled(*arguments)

        return call

    def start_worker(
        self, env: Optional[Dict[str, str]] = None, cwd: Optional[str] = None, can_dial_back: bool = True
    ) -> Worker:
        """Start a loopback worker. Call this before the first op."""
        worker = Worker(env or {}, cwd, can_dial_back, self._request.private_network, self._tell)
        self._tell(Evidence("loopback-worker"))
        return worker


def local_strategy(kind: str, replicas: Optional[int]) -> Any:
    """A strategy on this machine's "CPU" or "GPU". Several replicas are logical devices on the first of them."""
    config = tf.config.experimental
    physical = config.list_physical_devices(kind)
    if not physical:
        raise RigError(
            f"TensorFlow {tf.__version__} sees no {kind}. Install a CUDA build: pip install 'tensorflow[and-cuda]'"
        )
    if replicas is None or replicas == 1:
        return tf.distribute.OneDeviceStrategy(f"/{kind}:0")
    share = config.VirtualDeviceConfiguration(memory_limit=256 if kind == "GPU" else None)
    try:
        config.set_virtual_device_configuration(physical[0], [share] * replicas)
    except RuntimeError as error:
        raise RigError("Call rig.strategy(replicas=...) before the case's first TensorFlow op.") from error
    # NCCL, the default, cannot reduce over logical devices.
    reduction = tf.distribute.ReductionToOneDevice()
    return tf.distribute.MirroredStrategy([f"/{kind}:{index}" for index in range(replicas)], reduction)


def require_placement(strategy: Any) -> None:
    """Run an op on each of the strategy's devices, and see where its result lives."""
    for name in strategy.extended.worker_devices:
        kind = tf.DeviceSpec.from_string(name).device_type
        with tf.device(name):
            result = tf.add(tf.constant(1.0), 1.0)
        if tf.DeviceSpec.from_string(result.device).device_type != kind or float(result) != 2.0:
            raise RigError(f"Work meant for the {kind} ran on {result.device}.")


def xla_function(function: Callable[..., Any]) -> Any:
    option = "jit_compile" if "jit_compile" in inspect.signature(tf.function).parameters else "experimental_compile"
    return tf.function(function, **{option: True})
