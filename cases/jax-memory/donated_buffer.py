"""Array has been deleted, or Buffer has been deleted or donated

Cause: `donate_argnums` lets a step write its result over an argument, and the argument is gone afterwards. Any other
name for the same array, such as the best weights so far or an average that starts from them, is gone too. Keras donates
its variables on each step of `fit`.

Fix: go on with the step's result, and copy whatever must outlive the step.

Cause in PyTorch/XLA: a step may write a tensor's new value over its old buffer. Something still held the old buffer,
and read it afterwards.

Fix in PyTorch/XLA: `.clone()` whatever must outlive the step, before `torch_xla.sync()`. To test whether this reuse is
the cause, set `XLA_ENABLE_PARAM_ALIASING=0`, which costs memory.
"""

import jax.numpy as jnp

FRAMEWORK = "jax"
RAISES = ["RuntimeError"]
MATCH = r"Array has been deleted"


def broken(rig):
    step = rig.compile(lambda weights: weights - 1, donate_argnums=0)
    weights = jnp.full(4, 3.0)
    best = weights
    weights = step(weights)
    rig.compare(best - weights, [1, 1, 1, 1])


def fixed(rig):
    step = rig.compile(lambda weights: weights - 1, donate_argnums=0)
    weights = jnp.full(4, 3.0)
    best = jnp.copy(weights)
    weights = step(weights)
    rig.compare(best - weights, [1, 1, 1, 1])


SOURCES = [
    "https://github.com/jax-ml/jax/issues/3412",
    "https://github.com/jax-ml/jax/issues/9237",
    "https://github.com/keras-team/keras/issues/20936",
    "https://github.com/pytorch/xla/issues/7647",
]
STAGES = ["run"]
WORDINGS = [
    r"Array has been deleted",
    r"[Bb]uffer has been deleted or donated",
    r"Donation requested for invalid buffer",
    r"called on (deleted or donated|invalid) buffer",
    r"Attempt to (donate the same buffer twice|use a buffer that was previously donated)",
]
RELATED = ["donation_unusable"]
