"""Mosaic failed to compile TPU kernel: unsupported shape cast

Cause: a kernel keeps an array's last two dimensions in registers of 8 x 128. A reshape that changes those two must move
data between registers, and Mosaic can do that for some shapes only. Which ones depends on the release.

Fix: reshape outside the kernel, where XLA can do any reshape, or reshape the leading dimensions alone.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["MosaicError", "JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Mosaic failed to compile TPU kernel.*(unsupported shape cast|tpu\.reshape)"

X = np.arange(63, dtype="float32").reshape(7, 9)
OUT = jax.ShapeDtypeStruct((9, 7), "float32")


def broken(rig):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...].reshape(9, 7)

    step = rig.compile(pl.pallas_call(kernel, OUT))
    rig.compare(step(X), 2 * X.reshape(9, 7))


def fixed(rig):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    step = rig.compile(lambda x: pl.pallas_call(kernel, OUT)(x.reshape(9, 7)))
    rig.compare(step(X), 2 * X.reshape(9, 7))


SOURCES = [
    "https://github.com/jax-ml/jax/issues/21999",
    "https://github.com/jax-ml/jax/issues/24404",
    "https://github.com/jax-ml/jax/issues/37370",
]
STAGES = ["compile"]
WORDINGS = [
    r"[Uu]nsupported shape cast",
    r"Reshape should have supported layout",
    r"Mosaic failed to compile TPU kernel.{0,300}(vector\.shape_cast|(tpu|xir)\.reshape)",
]
