"""A sharding is only valid for values of rank at least 2, but was applied to a value of rank 1

Cause: a `PartitionSpec` has one entry for each dimension, and this one has more than the array. That happens when one
spec is applied to a whole tree of weights, in which biases and the scales of a norm have a single dimension.

Fix: choose the spec by each array's rank, and leave the small ones whole with `P()`.
"""

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

FRAMEWORK = "jax"
RAISES = ["ValueError"]
MATCH = r"only valid for values of rank at least 2, but was applied to a value of rank 1"

WEIGHTS = {"kernel": np.ones((4, 64), "float32"), "bias": np.ones(64, "float32")}


def total(mesh, spec_of):
    def constrained(weights):
        parts = [jax.lax.with_sharding_constraint(one, NamedSharding(mesh, spec_of(one))) for one in weights.values()]
        return sum(part.sum() for part in parts)

    return constrained


def broken(rig):
    rig.compare(rig.compile(total(rig.mesh(), lambda one: P(None, "data")))(WEIGHTS), 320)


def fixed(rig):
    rig.compare(rig.compile(total(rig.mesh(), lambda one: P(None, "data") if one.ndim == 2 else P()))(WEIGHTS), 320)


SOURCES = ["https://github.com/patrick-kidger/equinox/issues/815", "https://github.com/netket/netket/issues/1840"]
STAGES = ["trace"]
WORDINGS = [r"is only valid for values of rank (at least )?\d"]
RELATED = ["sharding_indivisible"]
