"""A token past the end of the embedding table gives another token's row, or NaN, and no error

Cause: an accelerator cannot raise an error in the middle of a step, so JAX does not check indices. `table[ids]` takes
the last row in place of a missing one, and `jnp.take` gives NaN. It often follows adding tokens to a tokenizer.

Fix: size the table by the largest id, and check the ids on the host. `jax.experimental.checkify` can check them inside
the step.
"""

import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
SYMPTOM = "wrong-value"
MATCH = r"expected \[ ?2, +7, +8, +9\], got \[2, 7, 7, 7\]"

IDS = np.array([2, 7, 8, 9])  # 8 and 9 were added to a vocabulary of eight


def broken(rig):
    embed = rig.compile(lambda table, ids: table[ids])
    rig.compare(embed(jnp.arange(8), IDS), IDS)


def fixed(rig):
    embed = rig.compile(lambda table, ids: table[ids])
    rig.compare(embed(jnp.arange(IDS.max() + 1), IDS), IDS)


SIGNS = ["index-past-table", "may-follow-values"]
SOURCES = ["https://github.com/jax-ml/jax/issues/3774", "https://github.com/google/flax/issues/136"]
