"""Reach the CPU, a GPU or a TPU, and make sure that work really lands there."""

import inspect
from typing import Any, Callable, Optional

import tensorflow as tf

from ..rig import RigError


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


def connect_to_tpu(address: str) -> Any:
    """Connect to the TPU, and return its resolver."""
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu=address)
        tf.config.experimental_connect_to_cluster(resolver)
    except Exception as error:
        raise RigError(f"Cannot connect to the TPU {address!r}: {type(error).__name__}: {error}") from error
    return resolver


def tpu_strategy(resolver: Any, address: str) -> Any:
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


def flat_xla_function(function: Callable[..., Any], arguments: Any) -> Any:
    """For an export, which takes flat arguments only."""
    return xla_function(lambda *flat: function(*tf.nest.pack_sequence_as(arguments, flat)))
