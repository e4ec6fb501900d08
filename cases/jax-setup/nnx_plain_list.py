"""Found data on value of type list in a static attribute, for a plain list of modules in Flax NNX

Cause: from Flax 0.12 on, a module is a pytree, and each of its attributes is either data or static. A plain list or
dict is static, and so is an attribute that was first set to `None`. A static attribute may hold no module or array.

Fix: use `nnx.List` or `nnx.Dict` for the container. For any other value, such as the `None` that a layer later
replaces, write `nnx.data(value)`. Flax 0.10 has none of the three, and takes the plain list.
"""

import numpy as np
from flax import nnx

FRAMEWORK = "jax"
RAISES = ["ValueError"]
MATCH = r"on value of type '?<class 'list'>'? (assigned to|in) static attribute 'layers'"
NEEDS = ["flax>=0.12", "jax!=0.12.2"]  # the fix needs that Flax, and NNX does not import on that JAX

X = np.ones((8, 2), "float32")


def linear():
    return nnx.Linear(2, 2, kernel_init=nnx.initializers.ones, rngs=nnx.Rngs(0))


def forward(model, x):
    for layer in model.layers:
        x = layer(x)
    return x


def broken(rig):
    class Stack(nnx.Module):
        def __init__(self):
            self.layers = [linear() for _ in range(3)]

    rig.compare(rig.compile(lambda x: forward(Stack(), x))(X), 8 * X)


def fixed(rig):
    class Stack(nnx.Module):
        def __init__(self):
            self.layers = nnx.List([linear() for _ in range(3)])

    rig.compare(rig.compile(lambda x: forward(Stack(), x))(X), 8 * X)


SOURCES = [
    "https://github.com/jax-ml/bonsai/issues/47",
    "https://github.com/p-doom/jasmine/issues/228",
    "https://github.com/google/flax/pull/5183",
]
STAGES = ["trace"]
WORDINGS = [
    r"Found (unexpected )?(Arrays|data) on value of type .{1,200} static attribute",
    r"Cannot assign data value of type .{1,200} to static attribute",
]
RELATED = ["nnx_optimizer_arguments"]
