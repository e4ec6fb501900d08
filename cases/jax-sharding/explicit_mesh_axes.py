"""ShardingTypeError after an upgrade of JAX: jax.make_mesh now makes explicit axes

Cause: from JAX 0.9 on, `jax.make_mesh` makes explicit axes. With those, JAX no longer leaves an op's sharding to the
compiler: where it is ambiguous, as for an embedding lookup, it raises an error.

Fix: ask for `AxisType.Auto` to keep the earlier behaviour, or give each such op its `out_sharding`.
"""

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["cores>=2"]
RAISES = ["ShardingTypeError"]
MATCH = r"out_sharding"

TABLE, IDS = np.arange(64.0), np.arange(64)[::-1]


def embed(mesh):
    table, ids = jax.device_put((TABLE, IDS), NamedSharding(mesh, P("data")))
    return jax.jit(lambda table, ids: table[ids])(table, ids)


def broken(rig):
    mesh = jax.make_mesh((len(rig.devices()),), ("data",))
    rig.compare(embed(mesh), TABLE[IDS])


def fixed(rig):
    mesh = jax.make_mesh((len(rig.devices()),), ("data",), axis_types=(AxisType.Auto,))
    rig.compare(embed(mesh), TABLE[IDS])


SOURCES = [
    "https://github.com/vllm-project/tpu-inference/pull/1917",
    "https://github.com/vllm-project/tpu-inference/pull/3221",
    "https://github.com/jax-ml/jax/issues/28542",
]
STAGES = ["trace"]
WORDINGS = [
    r"\bShardingTypeError: ",
    r"`with_sharding_constraint` acts as an assert when all axes of mesh are of type `Explicit`",
    r"can only refer to Auto axes of the mesh",
    r"with_sharding_constraint cannot be used when all axes of the mesh are of type `Explicit`",
]
