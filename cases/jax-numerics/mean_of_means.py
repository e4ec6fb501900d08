"""The loss changes with the number of cores, because each core's mean counts the same

Cause: with padding, the cores hold different numbers of real tokens. `pmean` of their mean losses weighs a token on a
nearly empty core more than one on a full core. The gradient is skewed in the same way.

Fix: add up the losses and the counts over all cores with `psum`, and divide once.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["cores>=2"]
SYMPTOM = "wrong-value"
MATCH = r"expected 2, got 3\.5"

LOSSES = np.array([[1, 1, 1, 1], [6, 0, 0, 0]], "float32")
MASK = LOSSES > 0


def broken(rig):
    def loss(losses, mask):
        return jax.lax.pmean(losses.sum() / mask.sum(), "cores")

    rig.compare(jax.pmap(loss, "cores", devices=rig.devices()[:2])(LOSSES, MASK)[0], LOSSES[MASK].mean())


def fixed(rig):
    def loss(losses, mask):
        return jax.lax.psum(losses.sum(), "cores") / jax.lax.psum(mask.sum(), "cores")

    rig.compare(jax.pmap(loss, "cores", devices=rig.devices()[:2])(LOSSES, MASK)[0], LOSSES[MASK].mean())


SOURCES = [
    "https://github.com/huggingface/transformers/pull/19494",
    "https://github.com/huggingface/transformers/pull/18458",
]
RELATED = ["replica_loss_scaling"]
