"""pmap got inconsistent sizes for array axes to be mapped

Cause: `pmap` splits the first axis of every argument over the cores, weights and random keys too. Weights that were not
replicated have another size there.

Fix: mark what every core gets whole with `in_axes=None`, or replicate it with `flax.jax_utils.replicate`. Split a
random key into one for each core.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["cores>=4"]  # with fewer cores than weights, JAX fails in other words
RAISES = ["ValueError"]
MATCH = r"pmap got inconsistent sizes for array axes to be mapped|axis 0 is partitioned 3 times"

WEIGHTS = np.ones(3, "float32")


def predict(weights, batch):
    return (batch * weights).sum()


def broken(rig):
    batches = np.ones((len(rig.devices()), 5, 3), "float32")
    rig.compare(jax.pmap(predict)(WEIGHTS, batches)[0], 15)


def fixed(rig):
    batches = np.ones((len(rig.devices()), 5, 3), "float32")
    rig.compare(jax.pmap(predict, in_axes=(None, 0))(WEIGHTS, batches)[0], 15)


SIGNS = ["may-follow-count"]
SOURCES = ["https://github.com/google/flax/issues/2431", "https://github.com/huggingface/diffusers/issues/1451"]
STAGES = ["trace"]
WORDINGS = [
    r"pmap got inconsistent sizes for array axes to be mapped",
    r"pmap was requested to map its argument along axis 0, which implies that its rank should be at least 1",
    r"harding NamedSharding\(mesh=Mesh\('(_internal_pmap_axis_name|<axis 0x\w+>)'.{1,200}implies that array axis 0",
]
