"""Revisited block of output: a kernel sums over an axis of the grid that is not the last

Cause: a TPU keeps an output block in its fast memory only while consecutive steps name the same block. Then it writes
the block out, and never reads it back. A later step that returns to that block adds to another block's leftovers.

Fix: make the axis that is summed over the last of the grid, in the index maps and in `pl.program_id` too.

Unconfirmed: no chip ran this. The evidence is Pallas's TPU interpreter, a model of a TPU's memory that runs on the CPU
and refuses the second visit. Before JAX 0.7.1 it gives wrong sums with no error, as a chip is reported to do.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Revisited block .* of output 0 in iteration"

X = np.arange(3 * 16 * 128, dtype="float32").reshape(3, 16, 128)
OUT = jax.ShapeDtypeStruct((16, 128), "float32")
INTERPRET = pltpu.InterpretParams()  # False, to run on the chip


def sum_of_layers(x, axes):
    def kernel(x_ref, out_ref):
        @pl.when(pl.program_id(axes.index("layer")) == 0)
        def _():
            out_ref[...] = jnp.zeros_like(out_ref)

        out_ref[...] += x_ref[...]

    grid = tuple({"layer": 3, "rows": 2}[axis] for axis in axes)
    source = pl.BlockSpec((None, 8, 128), lambda *step: (step[axes.index("layer")], step[axes.index("rows")], 0))
    target = pl.BlockSpec((8, 128), lambda *step: (step[axes.index("rows")], 0))
    return pl.pallas_call(kernel, OUT, grid=grid, in_specs=[source], out_specs=target, interpret=INTERPRET)(x)


def broken(rig):
    rig.compare(sum_of_layers(X, axes=["layer", "rows"]), X.sum(0))


def fixed(rig):
    rig.compare(sum_of_layers(X, axes=["rows", "layer"]), X.sum(0))


SOURCES = ["https://github.com/jax-ml/jax/issues/23099", "https://docs.jax.dev/en/latest/pallas/pipelining.html"]
STAGES = ["run"]
WORDINGS = [r"Revisited block \(.*\) of output \d+ in iteration"]
