"""AssertionError in _get_physical_tpu_mesh, for a mesh over some of the cores

Cause: `create_device_mesh` and `jax.make_mesh` lay a mesh along the TPU's wiring, so the devices must form a whole
rectangle of chips. Cores 1 and 2 lie on a diagonal. CPUs and GPUs have no coordinates, so the same code passes there.

Fix: choose neighbouring cores, or build the `Mesh` from the list of devices yourself.
"""

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
NEEDS = ["any-tpu", "cores>=4"]
WITH_COMPILER = True
RAISES = ["AssertionError", "ValueError"]
MATCH = r"^\(2, 2, 1\)|jax_devices=|contiguous"

X = np.ones(8, "float32")


def broken(rig):
    mesh = Mesh(mesh_utils.create_device_mesh((2,), rig.devices()[1:3]), "data")
    rig.compare(jax.device_put(X, NamedSharding(mesh, P("data"))).sum(), 8)


def fixed(rig):
    mesh = Mesh(rig.devices()[1:3], "data")
    rig.compare(jax.device_put(X, NamedSharding(mesh, P("data"))).sum(), 8)


SOURCES = ["https://github.com/sgl-project/sglang-jax/pull/856"]
STAGES = ["start"]
WORDINGS = [
    r"in _get_physical_tpu_mesh.{0,400}AssertionError",
    r"AssertionError: jax_devices=\[TpuDevice",
    r"coordinates of jax_devices are not a contiguous cuboid",
]
