"""MLIR translation rule for primitive not found for platform tpu

Cause: some ops have code for the CPU or a GPU alone: `eig` of a matrix that is not symmetric, `schur`, cuDNN's
attention, and any library's own C++ or CUDA op.

Fix: run that op on the host with `jax.pure_callback`, which costs a round trip on each step and has no gradient, or use
one that the TPU has, such as `eigh` for a symmetric matrix.

Cause in PyTorch/XLA: the TPU compiler has no code for this op, or none for this element type.

Fix in PyTorch/XLA: run that op on the host: pass it `.cpu()` tensors, and move its result back. `XLA_IR_DEBUG=1
XLA_HLO_DEBUG=1` puts the op's Python line in the compiler's message.

Cause for c64, complex64: the compiler splits each complex64 into two float32, and has no such rule for this op.

Fix for c64, complex64: complex64 is already two float32, so no cast to 32 bits helps. Give the op in the message the
real and the imaginary part as two float32 arrays, and join the results. For an `all-reduce`, split before the sum or
product that runs across cores.

Cause for s64, u64, f64, c128: a TPU has no 64-bit hardware, and the compiler imitates these types for only some ops.

Fix for s64, u64, f64, c128: narrow the values before the op in the message, to int32, float32 or complex64. Work that
needs 64 bits belongs on the CPU. A library may have made 64 bits the default.

Unconfirmed: the fix for complex64 was not run. In the report, the compiler splits smaller all-reduces in that way by
itself.

Tell apart: if the message names a 64-bit type, such as `C128` or `F64`, see x64_on_tpu.
"""

import jax
import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["NotImplementedError"]
MATCH = r"rule for primitive 'schur' not found for platform tpu"

MATRIX = np.array([[2, 1], [0, 3]], "float32")


def broken(rig):
    def growth(matrix):
        return jnp.abs(jnp.diag(jax.scipy.linalg.schur(matrix)[0])).max()

    rig.compare(rig.compile(growth)(MATRIX), 3)


def fixed(rig):
    def growth(matrix):
        on_host = lambda matrix: np.abs(np.linalg.eigvals(matrix)).max()  # noqa: E731
        return jax.pure_callback(on_host, jax.ShapeDtypeStruct((), matrix.dtype), matrix)

    rig.compare(rig.compile(growth)(MATRIX), 3)


SOURCES = [
    "https://github.com/jax-ml/jax/pull/39056",
    "https://github.com/sail-sg/envpool/issues/172",
    "https://github.com/jax-ml/jax/issues/10158",
    "https://github.com/openxla/xla/issues/26995",
]
STAGES = ["compile"]
WORDINGS = [
    r"translation rule for primitive .{1,120} not found for platform '?tpu",
    r"(decomposition|eigendecomposition) is only implemented on the CPU",
    # vLLM says this of its own features, once at each start.
    r"(?#guess)(?<!Pin memory )(?<!output processing )(?<!mode )is not (implemented|supported) on (the )?TPU"
    r"(?!( for inference)?\. Execution will fail)( backend)?",
    r"Element type \w+ is not supported on TPU",
    r"While rewriting computation to not contain X64 element types",
    r"Unexpected operand type for FFT: c128",
    r"Custom emitter for \S{1,80} not found",
    r"(?#common)is only implemented on (the )?CPU( and GPU)? backend",
    r"XLA translation rule for .{1,80} on platform '?tpu'? not found",
    r"EmitPythonCallback`? not supported on tpu backend",
    r"No registered implementation for (FFI )?custom call to \S{1,80} for platform (TPU|tpu)",
]
RELATED = ["x64_on_tpu", "unsupported_op"]
