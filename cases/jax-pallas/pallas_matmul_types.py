"""A matrix product in a kernel: Bad lhs/rhs type, or Expected matmul acc to be 32-bit

Cause: the matrix unit multiplies a few narrow types and adds them up in 32 bits. A product of int32 has no hardware,
and in most releases `a @ b` on bfloat16 is refused, because it asks for a bfloat16 sum. Older chips take fewer types:
v4 has no int8 product.

Fix: convert the operands to bfloat16 or float32, pass `preferred_element_type=jnp.float32`, and convert the result
back. Whole numbers stay exact in bfloat16 up to 256.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["MosaicError", "JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Mosaic failed to compile TPU kernel.*matmul"

X = np.ones((128, 128), "int32")
OUT = jax.ShapeDtypeStruct(X.shape, X.dtype)


def broken(rig):
    def kernel(a_ref, b_ref, out_ref):
        out_ref[...] = jnp.dot(a_ref[...], b_ref[...])

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT))(X, X), X @ X)


def fixed(rig):
    def kernel(a_ref, b_ref, out_ref):
        a, b = a_ref[...].astype(jnp.bfloat16), b_ref[...].astype(jnp.bfloat16)
        out_ref[...] = jnp.dot(a, b, preferred_element_type=jnp.float32).astype(out_ref.dtype)

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT))(X, X), X @ X)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/37367",
    "https://github.com/jax-ml/jax/issues/23989",
    "https://github.com/pytorch/helion/pull/2141",
]
STAGES = ["compile"]
WORDINGS = [
    r"Expected matmul acc to be 32-bit",
    r"Mosaic failed to compile TPU kernel.{0,120}Bad (lhs|rhs|acc)",
    r"Unsupported input data type in matrix multiplication",
    r"CompileTimeMosaicUnsupportedRhsType",
    r"Unsupported matmul RHS type",
    r"The MLIR operation involved:.{0,40}(tpu|xir)\.matmul",
    r"is not supported for dot_general \(matmul\) on the Pallas Mosaic TPU backend",
]
