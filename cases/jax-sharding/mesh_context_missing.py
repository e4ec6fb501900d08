"""with_sharding_constraint requires a non-empty mesh, or An auto mesh context is required

Cause: a `PartitionSpec` names axes but no mesh, so it means nothing outside a mesh's context. From Flax 0.12 on, making
a variable that has a sharding annotation needs that context too, even on one device.

Fix: pass a `NamedSharding`, which holds its mesh, or make and call the model inside `with jax.set_mesh(mesh):`.
"""

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
RAISES = ["RuntimeError"]
MATCH = r"requires a non-empty mesh"

X = np.ones(64, "float32")


def broken(rig):
    rows = P("data")
    rig.compare(rig.compile(lambda x: jax.lax.with_sharding_constraint(2 * x, rows))(X), 2 * X)


def fixed(rig):
    rows = NamedSharding(rig.mesh(), P("data"))
    rig.compare(rig.compile(lambda x: jax.lax.with_sharding_constraint(2 * x, rows))(X), 2 * X)


SOURCES = [
    "https://github.com/jax-ml/jax-ai-stack/issues/265",
    "https://github.com/AI-Hypercomputer/maxdiffusion/pull/265",
    "https://github.com/sgl-project/sglang-jax/issues/253",
]
STAGES = ["trace"]
WORDINGS = [
    r"(jit|with_sharding_constraint) requires a non-empty mesh",
    r"An auto mesh context or metadata is required",
    r"Using PartitionSpec when you are not under a mesh context is not allowed",
    r"Resource axis: \S+ of .{1,120} is (not found in mesh|undefined)",
    r"requires a non-empty mesh (in context )?if you are passing",
    r"Please enter your `jit` into a mesh context",
    r"[Cc]ontext mesh (.{1,200} )?cannot be empty\. (Please use|Use) `jax\.",
    r"Please set a mesh via `jax\.[\w.]{1,30}` if a PartitionSpec is passed",
]
