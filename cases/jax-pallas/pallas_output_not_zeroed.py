"""A Pallas kernel that adds into its output gives NaN or wrong sums, and no error

Cause: an output block starts with whatever its buffer last held, and not with zeros. `out_ref[...] += x` adds to that.
Zeroing it at step 0 of another axis than the one that is summed over is the same fault.

Fix: zero the block under `pl.when`, at the first step of the grid's axis that is summed over.

Unconfirmed: no chip ran this. The evidence is Pallas's TPU interpreter, a model of a TPU's memory that runs on the CPU
and fills new buffers with NaN. A chip is reported to give wrong numbers with no error.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
SYMPTOM = "wrong-value"
MATCH = r"got \[\[nan, nan"

X = np.ones((4, 8, 128), "float32")
OUT = jax.ShapeDtypeStruct((8, 128), "float32")
TILING = {"grid": (4,), "in_specs": [pl.BlockSpec((None, 8, 128), lambda i: (i, 0, 0))]}
INTERPRET = pltpu.InterpretParams()  # False, to run on the chip


def broken(rig):
    def kernel(x_ref, out_ref):
        out_ref[...] += x_ref[...]

    rig.compare(pl.pallas_call(kernel, OUT, **TILING, interpret=INTERPRET)(X), X.sum(0))


def fixed(rig):
    def kernel(x_ref, out_ref):
        @pl.when(pl.program_id(0) == 0)
        def _():
            out_ref[...] = jnp.zeros_like(out_ref)

        out_ref[...] += x_ref[...]

    rig.compare(pl.pallas_call(kernel, OUT, **TILING, interpret=INTERPRET)(X), X.sum(0))


SIGNS = ["memory-never-set"]
SOURCES = ["https://github.com/jax-ml/jax/issues/23099", "https://docs.jax.dev/en/latest/pallas/pipelining.html"]
RELATED = ["pallas_output_revisited"]
