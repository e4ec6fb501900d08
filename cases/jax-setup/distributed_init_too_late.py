"""jax.distributed.initialize() must be called before any JAX calls that might initialise the XLA backend

Cause: the first array or question about devices starts JAX's runtime for one process. An import is enough, if the
module makes a constant or a default argument with `jax.numpy`.

Fix: call `jax.distributed.initialize()` before those imports, once. A TPU with one host does not need it at all.
"""

import jax
import jax.numpy as jnp

FRAMEWORK = "jax"
NEEDS = ["linux"]
RAISES = ["RuntimeError"]
MATCH = r"initialize\(\) must be called before any JAX"

ONE_HOST = {"num_processes": 1, "process_id": 0, "coordinator_bind_address": "127.0.0.1:8476"}


def broken(rig):
    scale = jnp.sqrt(64.0)
    jax.distributed.initialize("127.0.0.1:8476", **ONE_HOST)
    rig.compare(scale, 8)


def fixed(rig):
    jax.distributed.initialize("127.0.0.1:8476", **ONE_HOST)
    scale = jnp.sqrt(64.0)
    rig.compare(scale, 8)


SOURCES = [
    "https://github.com/mlnomadpy/flaxchat/issues/8",
    "https://github.com/instadeepai/flashbax/issues/65",
    "https://github.com/jax-ml/jax/issues/18237",
]
STAGES = ["start"]
WORDINGS = [
    r"jax\.distributed\.initialize\(\) must be called before any JAX",
    r"distributed\.initialize should only be called once",
]
