"""A bfloat16 model gets worse on long sequences: its rotary position angles are wrong

Cause: bfloat16, the TPU's usual type, has 8 significant bits. A frequency that is rounded to it is off by up to 1 part
in 256, so at position 4,000 the angle is off by whole radians. Short test sequences do not show it.

Fix: keep positions, frequencies and angles in float32, and convert only the sine and cosine.
"""

import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
SYMPTOM = "wrong-value"

FREQUENCIES = (10_000 ** -(np.arange(1, 5) / 64)).astype("float32")
RIGHT = np.cos(4095 * FREQUENCIES.astype("float64"))


def cosines(position, frequencies):
    return jnp.cos(position * frequencies.astype(jnp.float32)).astype(jnp.bfloat16)


def broken(rig):
    frequencies = FREQUENCIES.astype(jnp.bfloat16)
    rig.compare(rig.compile(cosines)(4095, frequencies).astype("float32"), RIGHT, tolerance=0.01)


def fixed(rig):
    frequencies = FREQUENCIES
    rig.compare(rig.compile(cosines)(4095, frequencies).astype("float32"), RIGHT, tolerance=0.01)


SOURCES = [
    "https://github.com/sgl-project/sglang-jax/issues/1472",
    "https://github.com/huggingface/transformers/pull/29285",
]
