"""could not find registered transfer manager for platform Host -- check target linkage

Cause: the tensorflow-tpu build has no XLA for the CPU, and something was compiled for the CPU: a function with
`jit_compile=True`, or a Keras model or optimizer that was made outside the `TPUStrategy` scope.

Fix: if the work was meant for the TPU, make the model inside `strategy.scope()`. If it was meant for the CPU, pass
`jit_compile=False`, or use the plain `tensorflow` package there.
"""

import tensorflow as tf

NEEDS = ["tensorflow-tpu"]
WITH_COMPILER = True
RAISES = ["NotFoundError"]
MATCH = r"could not find registered transfer manager for platform Host"


def broken(rig):
    step = tf.function(lambda x: 2 * x, jit_compile=True)
    assert float(step(tf.constant(21.0))) == 42


def fixed(rig):
    step = tf.function(lambda x: 2 * x, jit_compile=False)
    assert float(step(tf.constant(21.0))) == 42


SIGNS = ["tpu-build-with-no-chip"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/61976",
    "https://github.com/keras-team/tf-keras/issues/834",
]
STAGES = ["run"]
RELATED = ["model_outside_scope"]
