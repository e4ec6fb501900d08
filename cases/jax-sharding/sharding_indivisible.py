"""The global size of its dimension 0 should be divisible by 8, but it is equal to 6

Cause: JAX splits a sharded dimension into equal parts. That fails for the last short batch of an epoch, for a
vocabulary of odd size, and for a model with fewer attention heads than the mesh has cores.

Fix: pad the dimension to a multiple of the mesh axis and mask the padding, or drop the last batch. Leave a weight's
dimension that cannot be split out of its `PartitionSpec`.
"""

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["cores>=2"]
RAISES = ["ValueError"]
MATCH = r"should be divisible by|evenly divid"

LAST_BATCH = np.ones(13, "float32")


def broken(rig):
    mesh = rig.mesh()
    batch = LAST_BATCH
    rig.compare(rig.compile(jax.numpy.sum)(jax.device_put(batch, NamedSharding(mesh, P("data")))), 13)


def fixed(rig):
    mesh = rig.mesh()
    batch = np.pad(LAST_BATCH, (0, -len(LAST_BATCH) % mesh.size))
    rig.compare(rig.compile(jax.numpy.sum)(jax.device_put(batch, NamedSharding(mesh, P("data")))), 13)


SIGNS = ["may-follow-count", "may-follow-shape"]
SOURCES = [
    "https://github.com/keras-team/keras-hub/issues/1613",
    "https://github.com/young-geng/EasyLM/issues/94",
    "https://github.com/AI-Hypercomputer/JetStream/issues/241",
]
STAGES = ["trace"]
WORDINGS = [
    r"implies that the (global )?size of its dimension \d+ should be divisible by",
    r"implies that array axis \d+ is partitioned \d+ times, but",
    r"axis sizes that are not evenly divisible by the corresponding mesh axis sizes",
    r"(?#fallback)\bIndivisibleError: ",
    r"AssertionError: Batch dimension should be shardable among the devices",
    r"is incompatible with mesh_shape=.{1,200}is not divisible by axis_size=\d",
]
RELATED = ["jax_batch_not_divisible"]
