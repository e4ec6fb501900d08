"""Element type C128 is not supported on TPU, after jax_enable_x64

Cause: a TPU has no 64-bit hardware. The compiler imitates float64 for simple ops, and refuses it for an FFT, an LU
decomposition or a kernel. With `jax_enable_x64`, NumPy's arrays arrive as float64, and a library may set that option.

Fix: leave `jax_enable_x64` off, or convert to float32 before the op. Work that needs 64 bits belongs on the CPU.

Fix for c64, complex64: complex64 is already two float32, so `jax_enable_x64` is to blame only if an operand is `c128`
or `f64`. Otherwise apply the op to `z.real` and `z.imag` apart, and join the results with `jax.lax.complex`.

Unconfirmed: the fix for complex64 was not run. In the report, the compiler splits smaller all-reduces in that way by
itself.
"""

import jax
import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"(C128|c128|X64)"

jax.config.update("jax_enable_x64", True)
SAMPLES = np.array([1.0, 2.0, 3.0, 4.0])


def broken(rig):
    spectrum = rig.compile(lambda signal: jnp.fft.fft(signal))
    rig.compare(spectrum(SAMPLES), np.fft.fft(SAMPLES), tolerance=1e-3)


def fixed(rig):
    spectrum = rig.compile(lambda signal: jnp.fft.fft(signal.astype(jnp.float32)))
    rig.compare(spectrum(SAMPLES), np.fft.fft(SAMPLES), tolerance=1e-3)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/10158",
    "https://github.com/jax-ml/jax/issues/19769",
    "https://github.com/pytorch/pytorch/pull/176206",
    "https://github.com/openxla/xla/issues/26995",
]
STAGES = ["compile"]
WORDINGS = [
    r"(?#fallback)Element type (C128|F64) is not supported on TPU",
    r"(?#fallback)While rewriting computation to not contain X64 element types",
    r"(?#fallback)Unexpected operand type for FFT: c128",
]
