"""TensorFlow's rig: strategies, XLA and loopback workers."""

import importlib
from typing import Any, Callable, Dict, Optional

import tensorflow as tf

from ...process.messages import Evidence
from ..rig import Rig
from .devices import local_strategy, require_placement, xla_function
from .worker import Worker


class TensorFlowRig(Rig):
    _strategy: Any = None

    @property
    def keras2(self) -> Any:
        """Keras 2: `tf.keras` up to TensorFlow 2.15, and tf-keras after it."""
        return tf.keras if int(tf.__version__.split(".")[1]) < 16 else importlib.import_module("tf_keras")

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
