"""Only interpret mode is supported on CPU backend: a TPU kernel runs where JAX has no TPU

Cause: the model calls a Pallas kernel, such as splash attention, and JAX is computing on the CPU. Either the machine
has no TPU, or JAX did not find it.

Fix: print `jax.devices()`. If there should be a TPU, see tpu_not_found. Otherwise choose the model's plain attention,
or pass `interpret=True` to `pallas_call`, which is slow.
"""

import jax
import numpy as np
from jax.experimental import pallas as pl

FRAMEWORK = "jax"
RAISES = ["ValueError"]
MATCH = r"Only interpret mode is supported on CPU backend"

X = np.arange(8 * 128, dtype="float32").reshape(8, 128)
OUT = jax.ShapeDtypeStruct(X.shape, X.dtype)


def kernel(x_ref, out_ref):
    out_ref[...] = 2 * x_ref[...]


# Neither check asks for a device, so JAX has only the CPU, even on a machine with a TPU.
def broken(rig):
    double = pl.pallas_call(kernel, OUT)
    rig.compare(double(X), 2 * X)


def fixed(rig):
    double = pl.pallas_call(kernel, OUT, interpret=jax.default_backend() == "cpu")
    rig.compare(double(X), 2 * X)


SOURCES = [
    "https://github.com/google-deepmind/weathernext/issues/116",
    "https://github.com/sgl-project/sglang-jax/issues/204",
]
STAGES = ["compile"]
WORDINGS = [
    r"Only interpret mode is supported on CPU backend",
    r"Unsupported TPU device kind: cpu",
    r"SparseCore kernels are only supported on TPU, but the current device is cpu",
]
RELATED = ["tpu_not_found"]
