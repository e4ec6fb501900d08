"""Missing required argument `wrt`, or `grads`, from nnx.Optimizer

Cause: from Flax 0.11 on, `nnx.Optimizer` keeps no reference to the model. It must be told which variables to train, and
be handed the model at each update. `optimizer.model` is gone too.

Fix: write `nnx.Optimizer(model, tx, wrt=nnx.Param)` and `optimizer.update(model, grads)`, and pass the model to the
step beside the optimizer.

Tell apart: `update() takes 2 positional arguments but 3 were given` is the reverse, new code on Flax 0.10. Upgrade
Flax, together with JAX.
"""

import numpy as np
import optax
from flax import nnx

FRAMEWORK = "jax"
RAISES = ["TypeError"]
MATCH = r"Missing required argument `wrt`"
NEEDS = ["flax>=0.11", "optax", "jax!=0.12.2"]  # the fix needs that Flax, and NNX does not import on that JAX

X = np.ones((1, 1), "float32")


def make_model():
    return nnx.Linear(1, 1, use_bias=False, kernel_init=nnx.initializers.ones, rngs=nnx.Rngs(0))


def loss(model):
    return model(X).sum()


def broken(rig):
    model = make_model()
    optimizer = nnx.Optimizer(model, optax.sgd(0.25))
    optimizer.update(nnx.grad(loss)(model))
    rig.compare(loss(model), 0.75)


def fixed(rig):
    model = make_model()
    optimizer = nnx.Optimizer(model, optax.sgd(0.25), wrt=nnx.Param)
    optimizer.update(model, nnx.grad(loss)(model))
    rig.compare(loss(model), 0.75)


SOURCES = [
    "https://github.com/google/flax/issues/5060",
    "https://github.com/google/flax/pull/4842",
    "https://github.com/jax-ml/jax-ai-stack/pull/244",
]
STAGES = ["trace"]
WORDINGS = [
    r"Missing required argument `(wrt|grads)`\. As of Flax 0\.11",
    r"Optimizer does not have attribute 'model' since Flax 0\.11",
]
