"""A large amount of constants were captured during lowering

Cause: an array that a jitted function closes over is copied into the program as a constant. For a model's weights that
makes compilation take minutes, and puts a whole copy on each core. JAX warns from 2 GB on, and this case
lowers that to 1 MB.

Fix: pass the weights as an argument.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
SYMPTOM = "warning"
MATCH = r"A large amount of constants were captured during lowering|Closed-over constant"

jax.config.update("jax_captured_constants_warn_bytes", 10**6)
TABLE = np.arange(4096 * 128, dtype="float32").reshape(4096, 128)


def broken(rig):
    embed = rig.compile(lambda token: jax.numpy.take(TABLE, token, axis=0))
    rig.compare(embed(7), TABLE[7])


def fixed(rig):
    embed = rig.compile(lambda table, token: jax.numpy.take(table, token, axis=0))
    rig.compare(embed(TABLE, 7), TABLE[7])


SOURCES = [
    "https://github.com/jax-ml/jax/pull/28157",
    "https://github.com/vllm-project/tpu-inference/pull/1192",
    "https://github.com/jax-ml/jax/issues/16278",
]
STAGES = ["compile"]
WORDINGS = [
    r"(?#hint)A large amount of constants were captured during lowering",
    r"(?#hint)Warning: Closed-over constant <class",
]
