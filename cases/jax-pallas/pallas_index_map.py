"""Out-of-bounds block index: a BlockSpec's index_map names a block that the array does not have

Cause: an `index_map` returns the number of a block, which Pallas multiplies by the block's size. One that returns an
offset in elements, or 1 for an axis with a single block, points past the end. `interpret=True` gives no error for it.

Fix: return block numbers, which start at 0. To find the spec at fault, pass `interpret=pltpu.InterpretParams()`.

Unconfirmed: no chip ran this. The evidence is Pallas's TPU interpreter, a model of a TPU's memory that runs on the CPU
and checks every read. On a chip, a check of the bounds is reported to end the process with a core dump.

Tell apart: older releases say `Out-of-bounds read` here too. The slice is then a whole block, and starts past the end.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Out-of-bounds (block index|read of) .*reading \[\(slice\(64, 72.* has shape \(32, 128\)"

X = np.arange(32 * 128, dtype="float32").reshape(32, 128)
OUT = jax.ShapeDtypeStruct(X.shape, X.dtype)
INTERPRET = pltpu.InterpretParams()  # False, to run on the chip


def double(x, block):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    return pl.pallas_call(kernel, OUT, grid=(4,), in_specs=[block], out_specs=block, interpret=INTERPRET)(x)


def broken(rig):
    block = pl.BlockSpec((8, 128), lambda i: (8 * i, 0))
    rig.compare(double(X, block), 2 * X)


def fixed(rig):
    block = pl.BlockSpec((8, 128), lambda i: (i, 0))
    rig.compare(double(X, block), 2 * X)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/23181",
    "https://github.com/jax-ml/jax/issues/38497",
    "https://github.com/jax-ml/jax/pull/31707",
]
STAGES = ["run"]
WORDINGS = [
    r"Out-of-bounds block index \([^)]*\) for (input|output)",
    r"Out-of-bounds read of \(\d+ \d+ any \d+\): reading",
]
RELATED = ["core_halted", "pallas_block_shape"]
