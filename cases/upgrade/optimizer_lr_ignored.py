"""Adam(lr=...) is ignored, and the model trains at the default learning rate of 0.001

Cause: `lr` is the old name of `learning_rate`. The optimizers that became the default in TensorFlow 2.11 accept it,
log one warning, and drop its value. The tf-keras package still does, and this case uses it from TensorFlow 2.16 on.
Keras 3 refuses the argument with `Argument(s) not recognized`.

Fix: write `learning_rate`.

Tell apart: the older warning, "The `lr` argument is deprecated", comes from optimizers that do use the value.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected 0\.5, got 0\.001"


def first_step(optimizer):
    """Adam's first step is as long as its learning rate."""
    weight = tf.Variable(0.0)
    optimizer.apply_gradients([(tf.constant(-1.0), weight)])
    return weight.numpy()


def broken(rig):
    rig.compare(first_step(rig.keras2.optimizers.Adam(lr=0.5)), 0.5, tolerance=1e-4)


def fixed(rig):
    rig.compare(first_step(rig.keras2.optimizers.Adam(learning_rate=0.5)), 0.5, tolerance=1e-4)


SIGNS = ["lr-keyword"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/58831",
    "https://github.com/keras-team/keras-io/pull/1521",
]
STAGES = ["trace"]
WORDINGS = [
    r"Argument\(s\) not recognized: \{'lr'",
    r"(?#hint)\blr`? is deprecated( in (TF-)?Keras optimizer)?, please use `?learning_rate",
]
