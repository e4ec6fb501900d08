"""requires ndarray or scalar arguments, got <class 'list'>

Cause: NumPy turns a list into an array by itself, and most of `jax.numpy` refuses to, because each element would be
traced on its own. The check has reached more functions over the years, so old code meets it in calls that once worked.

Fix: make the array first, with `jnp.array(values)` or `jnp.stack(values)`. A list that is an index needs the same.
"""

import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
RAISES = ["TypeError"]
MATCH = r"requires ndarray or scalar arguments, got <class 'list'>"

GRADIENTS = [np.array([3], "float32"), np.array([0, 4], "float32")]


def broken(rig):
    def global_norm(gradients):
        return jnp.linalg.norm([jnp.linalg.norm(one) for one in gradients])

    rig.compare(rig.compile(global_norm)(GRADIENTS), 5)


def fixed(rig):
    def global_norm(gradients):
        return jnp.linalg.norm(jnp.array([jnp.linalg.norm(one) for one in gradients]))

    rig.compare(rig.compile(global_norm)(GRADIENTS), 5)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/15500",
    "https://github.com/google/nerfies/issues/53",
    "https://github.com/sokrypton/ColabFold/issues/54",
    "https://github.com/jax-ml/jax/issues/365",
]
STAGES = ["trace"]
WORDINGS = [
    r"requires ndarray or scalar arguments, got <class '(list|tuple)'>",
    r"Using a non-tuple sequence for multidimensional indexing is not allowed",
]
