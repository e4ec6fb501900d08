"""What a check's process needs of TensorFlow: its imports, its rig, and the control that runs before any case."""

import contextlib
import importlib
import os
import sys
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops import multi_device_iterator_ops

from ...process.channel import this_environment
from ...process.messages import CheckRequest
from ...virtual_tpu.tensorflow import unfit
from ..rig import Tell
from .compiler_rig import CompilerRig
from .rig import TensorFlowRig
from .tpu_rig import TpuRig
from .virtual_rig import VirtualTpuRig


def preload() -> None:
    """Import all that checks share. A case that needs a Keras which is missing or broken meets that by itself."""
    with contextlib.suppress(Exception):
        tf.keras.Model  # noqa: B018 - loaded lazily
    with contextlib.suppress(Exception):
        importlib.import_module("tf_keras")
    if not unfit():
        with contextlib.suppress(Exception):
            importlib.import_module("...virtual_tpu.tensorflow.launch", __package__)
    if "ALLOW_MULTIPLE_LIBTPU_LOAD" in os.environ:  # libtpu will be loaded, through JAX
        with contextlib.suppress(Exception):
            importlib.import_module("jax.experimental.topologies")


def rig_for(request: CheckRequest, tell: Tell) -> TensorFlowRig:
    if request.device == "cpu":
        _untune_replica_iterators()
    rigs = {"tpu": TpuRig, "virtual-tpu": VirtualTpuRig, "tpu-compiler": CompilerRig}
    return rigs.get(request.device, TensorFlowRig)(request, tell)


def control(rig: TensorFlowRig, request: CheckRequest, tell: Tell) -> None:
    """Name the environment, and show that plain work succeeds there."""
    keras = getattr(tf.keras, "__version__", None) or sys.modules[tf.keras.Model.__module__.split(".")[0]].__version__
    tell(this_environment({"tensorflow": tf.__version__, "keras": keras}))
    add_one: Any = (lambda x: x + 1) if request.device == "cpu" else rig.compile(lambda x: x + 1)
    assert float(add_one(tf.constant(1.0))) == 2.0


def _untune_replica_iterators() -> None:
    """Keep the end of a `fit` on several replicas from stalling on a busy machine.

    Each replica's iterator gets an autotuning thread, though its one buffer has a fixed size. Under load that thread
    can miss its call to stop, and whoever frees the iterator waits out the thread's sleep. The sleeps lengthen with
    age, so eight in a row take minutes. TensorFlow 2.1 turned autotuning off here itself.
    """
    create = getattr(multi_device_iterator_ops, "_create_device_dataset", None)
    options = tf.data.Options()
    if create is None or not hasattr(options, "autotune"):
        return
    options.autotune.enabled = False

    def create_untuned(*arguments: Any, **keywords: Any) -> Any:
        return create(*arguments, **keywords).with_options(options)

    multi_device_iterator_ops._create_device_dataset = create_untuned
