"""Mosaic kernels cannot be automatically partitioned. Please wrap the call in a shard_map

Cause: XLA splits ordinary ops over the cores by itself, but cannot see inside a kernel. So a kernel such as flash
attention works on one core, and fails once any array of the step is sharded.

Fix: call the kernel through `jax.shard_map`, which hands it each core's own part.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["any-tpu", "cores>=2"]
WITH_COMPILER = True
RAISES = ["NotImplementedError"]
MATCH = r"Mosaic kernels cannot be automatically partitioned"

X = np.arange(256 * 128, dtype="float32").reshape(256, 128)


def double(x):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    return pl.pallas_call(kernel, jax.ShapeDtypeStruct(x.shape, x.dtype))(x)


def broken(rig):
    mesh = rig.mesh()
    step = rig.compile(double)
    rig.compare(step(jax.device_put(X, NamedSharding(mesh, P("data")))), 2 * X)


def fixed(rig):
    mesh = rig.mesh()
    step = rig.compile(jax.shard_map(double, mesh=mesh, in_specs=P("data"), out_specs=P("data"), check_vma=False))
    rig.compare(step(jax.device_put(X, NamedSharding(mesh, P("data")))), 2 * X)


SOURCES = ["https://github.com/erfanzar/EasyDeL/issues/149", "https://github.com/marin-community/marin/pull/6910"]
STAGES = ["compile"]
WORDINGS = [
    r"Mosaic kernels cannot be automatically partitioned",
    r"Cannot use communication in pallas_call without shard_map",
    r"Cannot use axis names in pallas_call without shard_map",
    r"Replica lowering for Mosaic kernels not implemented",
]
