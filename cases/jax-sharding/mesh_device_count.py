"""Number of devices must equal the product of mesh_shape, or pmap requires more devices than are available

Cause: the code names a number of cores that this machine does not have. Examples were written for the eight cores of a
v2-8 or v3-8, while Colab now gives one, and a v4-8 has four devices.

Fix: derive the mesh from `jax.device_count()`.

Tell apart: if it finds one device and `jax.devices()` shows a `CpuDevice`, JAX has not found the TPU at all.
"""

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
RAISES = ["ValueError"]
MATCH = r"Number of devices \d+ must equal the product of mesh_shape"

X = np.ones((256, 4), "float32")


def sharded(shape, devices):
    mesh = Mesh(mesh_utils.create_device_mesh(shape, devices), ("data", "model"))
    return jax.device_put(X, NamedSharding(mesh, P("data")))


def broken(rig):
    devices = rig.devices()
    rig.compare(sharded((64, 4), devices).sum(), X.sum())


def fixed(rig):
    devices = rig.devices()
    rig.compare(sharded((len(devices), 1), devices).sum(), X.sum())


SOURCES = [
    "https://github.com/jax-ml/jax/issues/13137",
    "https://github.com/AI-Hypercomputer/maxtext/issues/30",
    "https://github.com/google-gemma/cookbook/issues/275",
]
STAGES = ["start", "trace"]
WORDINGS = [
    r"Number of devices \d+ must (equal|be >=) the product of mesh_shape",
    r"requires \d+ (logical devices|replicas), but only \d+ XLA devices are available",
    r"Number of devices( per slice)? \d+ does not match the product of the",
    r"Insufficient devices for .{0,20}mesh",
    r"Shape does not match the number of devices",
    r"len\(shards\) = \d+ must equal len\(devices\)",
    r"must equal the number of local devices passed to pmap",
    r"(?#common, fallback)cannot reshape array of size (1|2|4|8|16|32) into shape \((1,)?(\d{1,3},){0,5}\d{1,3}\)",
    r"Failed to find assignment for logical_axis_index",
    r"(?#common)[Nn]umber of (available )?devices.{0,60}(must|should) (be divisible|match|equal|be a multiple)",
    r"On multi-host platforms, the input to pmapped functions must have leading axis size",
    r"Number of device IDs \(\d+\) must match the global number of devices",
    r"Number of slices \d+ must equal the product of dcn_mesh_shape",
    r"The number of devices in physical mesh .{1,60} does not match the number of devices in logical mesh",
    r"pmapped function requires \d+ local devices to run",
    r"compiling computation that creates \d+ shards, but \d+ devices were specified",
    r"Number of slices \d+ does not match the product of the",
    r"Unspecified value unable to be determined with the given (\w{3} )?parallelism values",
    r"The sharded dimension must be equal to the number of devices passed to PmapSharding",
    r"needs TPU chips .{1,20} but the host only has \d+ chips",
]
