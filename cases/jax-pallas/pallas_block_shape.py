"""The last two dimensions of your block shape must be divisible by 8 and 128

Cause: a TPU holds an array in tiles of 8 x 128, and a kernel's blocks are copied in whole tiles. Interpret mode and
GPUs take any block, so the kernel first fails on the TPU.

Fix: make the block's last two dimensions multiples of 8 and 128, or equal to the array's own. The array need not be a
multiple of the block: round the grid up, and Pallas pads the last block.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["ValueError"]
MATCH = r"last two dimensions of your block shape are divisible by 8 and 128"

X = np.arange(60 * 128, dtype="float32").reshape(60, 128)


def double(x, rows):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    block = pl.BlockSpec((rows, 128), lambda i: (i, 0))
    out = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return pl.pallas_call(kernel, out, grid=(pl.cdiv(len(x), rows),), in_specs=[block], out_specs=block)(x)


def broken(rig):
    rig.compare(rig.compile(lambda x: double(x, rows=6))(X), 2 * X)


def fixed(rig):
    rig.compare(rig.compile(lambda x: double(x, rows=8))(X), 2 * X)


SIGNS = ["may-follow-shape"]
SOURCES = [
    "https://github.com/jax-ml/jax/issues/24415",
    "https://github.com/jax-ml/jax/issues/25379",
    "https://github.com/sgl-project/sglang-jax/issues/1546",
]
STAGES = ["compile"]
WORDINGS = [
    r"last two dimensions of your block shape are",
    r"Pallas TPU lowering currently (requires that rank 1 block shapes|supports only blocks of rank)",
    r"CompileTimeMosaicMisalignedBlockAndTiling",
    r"block shape .{1,60} is not divisible by tiling evenly",
    r"Failed to set window params for input",
    r"Failed to verify layout for Mosaic kernel operand",
    r"Matmul operand ?[lr]hs must have a shape divisible by",
    r"Pallas TPU lowering currently supports in memory space ANY only blocks",
]
