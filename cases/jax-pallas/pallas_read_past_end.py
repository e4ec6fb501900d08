"""Out-of-bounds read: a kernel's last pl.ds slice runs past the end of its reference

Cause: `pl.ds(start, size)` is never cut short, as a NumPy slice is. In a loop over a length that `size` does not
divide, the last slice reads past the end.

Fix: pad the array to a multiple of the slice's size before the call, with a value that leaves the result as it is.

Unconfirmed: no chip ran this. The evidence is Pallas's TPU interpreter, a model of a TPU's memory that runs on the CPU
and checks every read. On a chip, reports tell of garbage, of a crash and, for a DMA, of a halt at a `BoundsCheck`.

Tell apart: the slice in the message is one that the kernel's own code takes, and it often starts inside the buffer.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"Out-of-bounds read of \(\d+ \d+ vmem \d+\): reading \[\(slice\(16, 24.* but buffer has shape \(20, 128\)"

X = np.ones((20, 128), "float32")
OUT = jax.ShapeDtypeStruct((1, 128), "float32")
INTERPRET = pltpu.InterpretParams()  # False, to run on the chip


def sum_of_rows(x_ref, out_ref):
    def add_eight(i, total):
        return total + x_ref[pl.ds(pl.multiple_of(8 * i, 8), 8), :].sum(0, keepdims=True)

    out_ref[...] = jax.lax.fori_loop(0, pl.cdiv(x_ref.shape[0], 8), add_eight, jnp.zeros(OUT.shape))


def broken(rig):
    x = X
    rig.compare(pl.pallas_call(sum_of_rows, OUT, interpret=INTERPRET)(x)[0], X.sum(0))


def fixed(rig):
    x = jnp.pad(X, [(0, -len(X) % 8), (0, 0)])
    rig.compare(pl.pallas_call(sum_of_rows, OUT, interpret=INTERPRET)(x)[0], X.sum(0))


SOURCES = [
    "https://github.com/pytorch/helion/pull/2104",
    "https://github.com/pytorch/helion/pull/2062",
    "https://github.com/pytorch/helion/pull/3267",
]
STAGES = ["run"]
WORDINGS = [r"Out-of-bounds read of \(\d+ \d+ \w+ \d+\): reading"]
RELATED = ["pallas_index_map", "core_halted", "index_out_of_bounds"]
