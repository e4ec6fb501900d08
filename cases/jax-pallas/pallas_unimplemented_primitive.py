"""Unimplemented primitive in Pallas TPU lowering

Cause: a kernel may use only the part of `jax.numpy` that has a lowering to Mosaic. `sort`, `top_k`, `scatter` and, in
many releases, `cumsum` and `dynamic_slice` have none. Interpret mode runs them all.

Fix: move the op out of the kernel, where XLA compiles it, or write it with ops that have a lowering. Slice a reference
with `pl.ds`, not a loaded value.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["NotImplementedError"]
MATCH = r"Unimplemented primitive in Pallas TPU lowering.*: sort"

X = np.random.default_rng(0).normal(size=(8, 128)).astype("float32")
OUT = jax.ShapeDtypeStruct(X.shape, X.dtype)


def broken(rig):
    def kernel(x_ref, out_ref):
        out_ref[...] = jnp.sort(2 * x_ref[...])

    step = rig.compile(pl.pallas_call(kernel, OUT))
    rig.compare(step(X), np.sort(2 * X))


def fixed(rig):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    step = rig.compile(lambda x: jnp.sort(pl.pallas_call(kernel, OUT)(x)))
    rig.compare(step(X), np.sort(2 * X))


SOURCES = ["https://github.com/jax-ml/jax/issues/32991", "https://github.com/jax-ml/jax/issues/24026"]
STAGES = ["compile"]
WORDINGS = [
    r"Unimplemented primitive in Pallas TPU lowering",
    r"Unimplemented primitive in Pallas (\w{1,12} )?TPU lowering",
]
