"""Mosaic cannot statically prove that index in dimension 1 is a multiple of 128

Cause: a slice of a reference must begin on a tile's edge, and for an offset that is known only at run time the compiler
must be able to prove that.

Fix: if the offset is aligned, say so with `pl.multiple_of`. A false promise reads the wrong data. If it is not, load
the aligned block around it, or pad the dimension to a multiple of 128.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["MosaicError", "JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"cannot statically prove that index in dimension 1 is a multiple of 128"

X = np.arange(8 * 512, dtype="float32").reshape(8, 512)
START = np.array([256], "int32")
OUT = jax.ShapeDtypeStruct((8, 128), "float32")
INPUTS = [pl.BlockSpec(memory_space=pltpu.SMEM), pl.BlockSpec()]


def broken(rig):
    def kernel(start_ref, x_ref, out_ref):
        out_ref[...] = x_ref[:, pl.ds(start_ref[0], 128)]

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT, in_specs=INPUTS))(START, X), X[:, 256:384])


def fixed(rig):
    def kernel(start_ref, x_ref, out_ref):
        out_ref[...] = x_ref[:, pl.ds(pl.multiple_of(start_ref[0], 128), 128)]

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT, in_specs=INPUTS))(START, X), X[:, 256:384])


SOURCES = [
    "https://github.com/jax-ml/jax/issues/36770",
    "https://github.com/vllm-project/tpu-inference/pull/3038",
    "https://github.com/jax-ml/jax/issues/29520",
]
STAGES = ["compile"]
WORDINGS = [
    r"cannot statically prove that index in dimension \d+ is a multiple of",
    r"CompileTimeMosaicUnprovenMemoryAccessAlignment",
    r"Slice (sizes along tiled dimensions|shape along dimension \d+) must be aligned to til",
    r"The last dim size is not 128 in original base memref",
]
