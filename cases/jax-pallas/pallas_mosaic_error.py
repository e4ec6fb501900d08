"""Mosaic failed to compile TPU kernel, for any other reason

Cause: Mosaic compiles only some combinations of op, type and shape, and more of them with each release and each chip.
Here it is the sum of two int8 arrays. The line after `The MLIR operation involved` shows the op and its types.

Fix: give that op the form that always works: 32-bit values, with last dimensions that are multiples of 8 and 128.
Otherwise move it out of the kernel, or try a newer JAX and libtpu.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["MosaicError", "JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Mosaic failed to compile TPU kernel.*arith\.addi"

X = np.full((32, 128), 21, "int8")
OUT = jax.ShapeDtypeStruct(X.shape, X.dtype)


def broken(rig):
    def kernel(a_ref, b_ref, out_ref):
        out_ref[...] = a_ref[...] + b_ref[...]

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT))(X, X), X + X)


def fixed(rig):
    def kernel(a_ref, b_ref, out_ref):
        out_ref[...] = (a_ref[...].astype(jnp.int32) + b_ref[...].astype(jnp.int32)).astype(jnp.int8)

    rig.compare(rig.compile(pl.pallas_call(kernel, OUT))(X, X), X + X)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/22204",
    "https://github.com/jax-ml/jax/issues/34001",
    "https://github.com/jax-ml/jax/issues/18388",
    "https://github.com/jax-ml/jax/issues/39366",
]
STAGES = ["compile"]
WORDINGS = [
    r"(?#fallback)Mosaic failed to compile TPU kernel",
    r"(?#fallback)Internal TPU kernel compiler error",
    r"(?#fallback)pallas\.mosaic\.(lowering\.LoweringException|error_handling\.(Mosaic|Verification)Error)",
    r"(?#fallback)Pallas encountered an internal verification error",
    r"(?#fallback)The MLIR operation involved:.{0,40}(tpu|vector|arith|math)\.\w",
    r"(?#fallback)failed to legalize operation 'tpu\.\w",
    r"(?#fallback)Expected a tiled memref",
    r"(?#fallback)(MosaicError|LoweringException: (Exception while lowering|Body failed))",
    r"(?#fallback)(infer-vector-layout|apply-vector-layout|infer-memref-layout|canonicalize-mosaic)",
    r"(?#fallback)(apply_vector_layout|infer_vector_layout|infer_memref_layout|tpu_ops|vreg_util)\.(cc|py):\d+\W{1,3}"
    r"(Check failed|in )",
    r"(?#fallback)pallas/mosaic/lowering\.py.{0,600}\b(NotImplementedError|ValueError|AssertionError)\b",
    r"(?#fallback)error: 'tpu\.\w{1,40}' op ",
    r"(?#fallback)NotImplementedError: [Uu]nsupported layout change",
    r"(?#fallback)Loads (and stores )?are only allowed on VMEM and SMEM references",
    r"(?#fallback)PRNG keys must be (loaded from|stored in) SMEM",
    r"(?#fallback)Strided slices of references are unsupported|Only 2D tensors supported in dot",
    r"(?#fallback)Only unroll=num_steps=\d+ and unroll=1 supported",
    r"(?#fallback)Must have dimension semantics for each dimension of the grid",
    r"(?#fallback)Only take_along_axis-like gathers supported|Only gathers along the two minormost dimensions",
    r"(?#fallback)NotImplementedError: (Only single axis reduction supported|Not implemented: interior padding)",
    r"(?#fallback)NotImplementedError: (Reshape|Bitcast) (a|1D) ref (with|is not supported|whose)",
    r"(?#fallback)Length of grid does not match length of dimension semantics",
    r"(?#fallback)Not implemented: (Non-trivial layouts unsupported|[Uu]nsupported layout change|Broadcast in both"
    r" sublanes and lanes)",
    r"(?#fallback)Invalid relayout: \w|#tpu\.vpad<",
    r"(?#fallback)Check failed: .{0,1000}mlir::tpu::",
    r"(?#fallback)Per-operand dot precision unsupported|select_n only supported with <= 2 arguments",
    r"(?#fallback)Non-trivial windowing is not supported for grid-free pallas_call",
    r"(?#fallback)tpu_custom_call does not support non-trivial batching",
    r"(?#guess)pallas/mosaic/lowering\.py', line \d+, in (jaxpr_subcomp|_\w{1,60}_lowering_rule)",
    r"(?#hint)#tpu\.memory_space<\w{1,20}>>.{0,100}\) -> vector<",
]
RELATED = ["pallas_block_shape", "pallas_unsupported_dtype", "pallas_shape_cast", "pallas_matmul_types"]
