"""Some donated buffers were not usable

Cause: a donated argument saves memory only if a result has the same shape, type and sharding. No result can take the
place of a batch. If the warning lists weights, the step has changed their type or sharding, and holds both copies.

Fix: donate only the state, and return it with the types and shardings that it came in with.
"""

import jax.numpy as jnp

FRAMEWORK = "jax"
SYMPTOM = "warning"
MATCH = r"Some donated buffers were not usable"


def update(weights, batch):
    return weights - batch.mean()


def broken(rig):
    step = rig.compile(update, donate_argnums=(0, 1))
    rig.compare(step(jnp.full(4, 3.0), jnp.ones((16, 128))), [2, 2, 2, 2])


def fixed(rig):
    step = rig.compile(update, donate_argnums=0)
    rig.compare(step(jnp.full(4, 3.0), jnp.ones((16, 128))), [2, 2, 2, 2])


SOURCES = ["https://github.com/jax-ml/jax/issues/9237"]
STAGES = ["compile"]
