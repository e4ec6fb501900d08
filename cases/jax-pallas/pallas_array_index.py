"""Cannot do int indexing on TPU: a kernel indexes a reference with an array

Cause: a GPU kernel can load from any list of addresses, and Pallas's examples for GPUs do so. A TPU loads slices alone.

Fix: put the indices in scalar memory, and load one slice for each.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["Exception"]
MATCH = r"Cannot do int indexing on TPU"

TABLE = np.arange(16 * 128, dtype="float32").reshape(16, 128)
ROWS = np.array([3, 1, 4, 1, 5, 9, 2, 6], "int32")
OUT = jax.ShapeDtypeStruct((8, 128), "float32")


def broken(rig):
    def kernel(rows_ref, table_ref, out_ref):
        out_ref[...] = table_ref[rows_ref[...], :]

    lookup = pl.pallas_call(kernel, OUT)
    rig.compare(rig.compile(lookup)(ROWS, TABLE), TABLE[ROWS])


def fixed(rig):
    def kernel(rows_ref, table_ref, out_ref):
        for i in range(len(ROWS)):
            out_ref[i, :] = table_ref[rows_ref[i], :]

    lookup = pl.pallas_call(kernel, OUT, in_specs=[pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec()])
    rig.compare(rig.compile(lookup)(ROWS, TABLE), TABLE[ROWS])


SOURCES = ["https://github.com/jax-ml/jax/issues/25230"]
STAGES = ["compile"]
WORDINGS = [
    r"Cannot do int indexing on TPU",
    r"`broadcast_to` is a Triton-specific primitive",
    r"Can only use \(\)-shaped and slice indexing",
    r"Can only use integer and slice indexing",
]
