"""An Orbax checkpoint from one TPU does not restore on another machine

Cause: a checkpoint records the devices that each array lay on, and a plain `restore` asks for the same ones. They are
missing on a smaller TPU, a GPU or a laptop. Here another process saves from 64 CPU devices.

Fix: hand `restore` the shapes of the state, each with a sharding on this machine's devices.
"""

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["orbax-checkpoint"]
RAISES = ["ValueError"]
MATCH = r"sharding passed to deserialization should be specified|Topology mismatch|available devices"

SAVE = """
import os, jax, numpy, orbax.checkpoint as ocp
rows = jax.sharding.NamedSharding(jax.sharding.Mesh(jax.devices(), "data"), jax.sharding.PartitionSpec("data"))
ocp.PyTreeCheckpointer().save(os.path.abspath("saved"), {"weights": jax.device_put(numpy.arange(64.0), rows)})
"""
LARGER_MACHINE = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "64"}


def broken(rig):
    rig.python(SAVE, env=LARGER_MACHINE)
    rig.mesh()
    state = ocp.StandardCheckpointer().restore(rig.tmp / "saved")
    rig.compare(state["weights"] + 1, np.arange(64) + 1)


def fixed(rig):
    rig.python(SAVE, env=LARGER_MACHINE)
    shapes = {"weights": jax.ShapeDtypeStruct((64,), "float32", sharding=NamedSharding(rig.mesh(), P("data")))}
    state = ocp.StandardCheckpointer().restore(rig.tmp / "saved", shapes)
    rig.compare(state["weights"] + 1, np.arange(64) + 1)


SOURCES = [
    "https://github.com/google/orbax/issues/648",
    "https://github.com/google/orbax/issues/646",
    "https://github.com/AI-Hypercomputer/maxtext/pull/3082",
]
STAGES = ["save"]
WORDINGS = [
    r"sharding passed to deserialization should be specified, concrete",
    r"The available devices are different from the devices used to save the checkpoint",
    r"Sharding of jax\.Array cannot be None",
    r"was not found in jax\.local_devices\(\)",
    r"Topology mismatch detected",
]
