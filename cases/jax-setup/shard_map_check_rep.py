"""shard_map() got an unexpected keyword argument 'check_rep'

Cause: `jax.shard_map` has replaced `jax.experimental.shard_map.shard_map`, and calls this option `check_vma`. Code
that changes only the import keeps the old name.

Fix: write `check_vma=` for `check_rep=`, with the same value.

Tell apart: if the refused keyword is `check_vma`, the function is still the experimental one.
"""

import jax
import numpy as np
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
RAISES = ["TypeError"]
MATCH = r"unexpected keyword argument 'check_rep'"
NEEDS = ["jax>=0.6.1"]  # for jax.shard_map

X = np.arange(64, dtype="float32")


def total(rows):
    return jax.lax.psum(rows.sum(), "data")


def broken(rig):
    step = jax.shard_map(total, mesh=rig.mesh(), in_specs=P("data"), out_specs=P(), check_rep=False)
    rig.compare(rig.compile(step)(X), X.sum())


def fixed(rig):
    step = jax.shard_map(total, mesh=rig.mesh(), in_specs=P("data"), out_specs=P(), check_vma=False)
    rig.compare(rig.compile(step)(X), X.sum())


SOURCES = [
    "https://github.com/vllm-project/tpu-inference/pull/1334",
    "https://github.com/AI-Hypercomputer/maxtext/pull/2527",
]
STAGES = ["trace"]
WORDINGS = [r"TypeError: shard_map\(\) got an unexpected keyword argument 'check_rep'"]
RELATED = ["jax_api_removed", "jax_version_skew"]
