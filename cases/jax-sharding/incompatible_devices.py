"""Received incompatible devices for jitted computation

Cause: all the arrays of one step must lie on the same devices, in the same order. An array that was put on one core, on
the host or on another mesh stays there. Restored weights and state that was made before the mesh often do.

Fix: put the array that the message names on the step's mesh, with an empty `PartitionSpec` if each core needs it whole.
"""

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["cores>=2"]
RAISES = ["ValueError"]
MATCH = r"Received incompatible devices for jitted computation"


def broken(rig):
    mesh = rig.mesh()
    batch = jax.device_put(np.ones(64), NamedSharding(mesh, P("data")))
    weight = jax.device_put(0.5, rig.devices()[0])
    rig.compare(rig.compile(lambda weight, batch: (weight * batch).sum())(weight, batch), 32)


def fixed(rig):
    mesh = rig.mesh()
    batch = jax.device_put(np.ones(64), NamedSharding(mesh, P("data")))
    weight = jax.device_put(0.5, NamedSharding(mesh, P()))
    rig.compare(rig.compile(lambda weight, batch: (weight * batch).sum())(weight, batch), 32)


SOURCES = [
    "https://github.com/keras-team/keras/issues/18681",
    "https://github.com/marin-community/levanter/issues/609",
    "https://github.com/jax-ml/jax/issues/25541",
]
STAGES = ["trace"]
WORDINGS = [
    r"Received incompatible devices for p?jitted computation",
    r"primitive arguments must be colocated on the same device",
    r"Devices of all `Array` inputs and outputs should be the same",
    r"Sharding passed to p?jit does not match the sharding on the respective arg",
    r"Compiled object called with input sharding\(s\) does not match the sharding",
    r"(?#guess)Memory kinds passed to jax\.jit does not match memory kind on the respective arg",
    r"[Ii]nput and target sharding should have the same set of devices",
    r"Mesh (shape )?of the input .{1,300} does not (match|equal) the mesh (shape )?of the target sharding",
    r"(?#common)Context mesh .{1,300} (should|must) match the mesh (of sharding|passed to)",
    r"(?#common)Shardings passed to \S{1,60} should have the same mesh",
    r"mesh should be the same across the entire program",
    r"context mesh .{1,300} should match the mesh passed to shard_map",
    r"does not match the mesh shape passed to shard_map",
]
