"""clip() got an unexpected keyword argument 'a_min', and other keywords that jax.numpy has renamed

Cause: `jax.numpy` took its keywords from the array API standard, and later removed NumPy's older names. The call fails
when the step is first traced, and may be in a library.

Fix: write `min=` and `max=` for the `a_min=` and `a_max=` of `jnp.clip`, and `shape=` for the `newshape=` of
`jnp.reshape`, or pass them by position. If the call is in a library, upgrade that library.
"""

import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
RAISES = ["TypeError"]
MATCH = r"clip\(\) got an unexpected keyword argument 'a_min'"

X = np.array([-2, 0.5, 2], "float32")


def broken(rig):
    step = rig.compile(lambda x: jnp.clip(x, a_min=0))
    rig.compare(step(X), [0, 0.5, 2])


def fixed(rig):
    step = rig.compile(lambda x: jnp.clip(x, min=0))
    rig.compare(step(X), [0, 0.5, 2])


SIGNS = ["jnp-keyword"]
SOURCES = [
    "https://github.com/vllm-project/tpu-inference/pull/2082",
    "https://github.com/jaxleyverse/jaxley/pull/802",
    "https://github.com/jax-ml/jax/pull/20550",
]
STAGES = ["trace"]
WORDINGS = [
    r"(?#common)\bclip\(\) got an unexpected keyword argument 'a_m(in|ax)'",
    r"(?#common)\breshape\(\) got an unexpected keyword argument 'newshape'",
]
RELATED = ["jax_api_removed"]
