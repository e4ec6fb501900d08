"""Mosaic failed to compile TPU kernel: float16 is not supported

Cause: Mosaic, the compiler of TPU kernels, has no float16 arithmetic, and supports many ops for 32-bit types alone.
Outside a kernel XLA converts such types in silence, so only the kernel fails.

Fix: use bfloat16 or float32 in the kernel, and convert outside it. Where one op refuses bfloat16, convert its operands
to float32 inside the kernel.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["MosaicError", "JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Mosaic failed to compile TPU kernel.*('f16'|xf16>)"

X = np.arange(16 * 128).reshape(16, 128).astype("float16") % 64


def double(x):
    def kernel(x_ref, out_ref):
        out_ref[...] = 2 * x_ref[...]

    return pl.pallas_call(kernel, jax.ShapeDtypeStruct(x.shape, x.dtype))(x)


def broken(rig):
    step = rig.compile(double)
    rig.compare(step(X), 2 * X)


def fixed(rig):
    step = rig.compile(lambda x: double(x.astype(jnp.float32)).astype(x.dtype))
    rig.compare(step(X), 2 * X)


SOURCES = [
    "https://github.com/pytorch/helion/pull/3204",
    "https://github.com/jax-ml/jax/issues/29002",
    "https://github.com/jax-ml/jax/issues/30104",
]
STAGES = ["compile"]
WORDINGS = [
    r"Unsupported type in mosaic dialect",
    r"Invalid vector type for load",
    r"Mosaic failed to compile TPU kernel.{0,400}xf16>",
    r"Mosaic failed to compile TPU kernel.{0,120}Only (32-bit|f32|float32)",
    r"Mosaic failed to compile TPU kernel.{0,120}(Unsupported|unsupported) (data ?type|bitwidth|element type)",
    r"Target does not support this comparison",
    r"Only arrays with 32-bit element types can be converted to scalars",
    r"Only 32-bit gather is supported|masked swap with non-32-bit data|DMAs with bool dtypes are not supported",
    r"NotImplementedError: 64-bit types are not supported",
    r"NotImplementedError: Reductions over (unsigned integers|\w{1,12}) not implemented",
    r"NotImplementedError: Unsupported cast: \w{1,20} -> \w",
    r"Unsupported dtype in cmp: |Mixed dtype operands in cmp",
    r"_convert_element_type_lowering_rule.{0,1000}RecursionError",
    r"Mosaic failed to compile TPU kernel.{0,120}only (supported|implemented) for 32-bit",
]
