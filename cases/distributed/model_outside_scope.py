"""Variable was not created in the distribution strategy scope, for a model loaded outside strategy.scope()

Cause: a variable gets its copy on each replica at the moment it is made. `load_model` makes the variables, so outside
`strategy.scope()` they are ordinary ones, and compiling inside the scope cannot change that.

Fix: load or build the model, make its optimizer and metrics, and call `compile`, all inside `strategy.scope()`.
TensorFlow 2.1 cannot load a whole model there: build it in the scope, and call `load_weights`.

Did not hold: the Kaggle thread names this as a trigger of `Unable to find a context_id`. Off a TPU it has a message
of its own.

Tell apart: with nothing at all inside the scope there is no error: see strategy_unused.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError", "RuntimeError"]  # Keras 2, and Keras 3
MATCH = r"was not created in the distribution strategy scope|Need to be inside"


def save_model():
    inputs = tf.keras.Input([1])
    tf.keras.Model(inputs, tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")(inputs)).save("model.h5")


def train(model):
    model.fit(tf.data.Dataset.from_tensors(([1.0], [3.0])).repeat(8).batch(8, drop_remainder=True), verbose=0)
    return model.get_weights()[0]


def broken(rig):
    strategy = rig.strategy(replicas=2)
    save_model()
    model = tf.keras.models.load_model("model.h5")
    with strategy.scope():
        model.compile(tf.keras.optimizers.Adam(1.0), "mse")
    np.testing.assert_allclose(train(model), [[2.0]], rtol=1e-3)


def fixed(rig):
    strategy = rig.strategy(replicas=2)
    save_model()
    with strategy.scope():
        model = tf.keras.models.load_model("model.h5")
        model.compile(tf.keras.optimizers.Adam(1.0), "mse")
    np.testing.assert_allclose(train(model), [[2.0]], rtol=1e-3)


SOURCES = [
    "https://www.kaggle.com/c/flower-classification-with-tpus/discussion/142248",
    "https://github.com/tensorflow/tensorflow/issues/55713",
    "https://github.com/tensorflow/tensorflow/issues/73288",
]
STAGES = ["trace"]
WORDINGS = [
    r"was not created in the distribution strategy scope",
    r"Need to be inside \"with strategy\.scope\(\)\"",
    r"Trying to create optimizer slot variable under the scope for tf\.distribute\.Strategy",
    r"`colocate_vars_with` must only be passed a variable created in this tf\.distribute\.Strategy\.scope",
    r"Mixing different tf\.distribute\.Strategy objects",
    r"Metric \(.{0,300} passed to `?model\.compile`? was created inside (of )?a different distribution strategy scope",
    r"(?#common)must be created in the same distribution strategy",
    r"Make sure the slot variables are created under the same strategy scope",
    r"(?#common)'NoneType' object has no attribute 'extended(?!\w)'",
    r"Mismatching tf\.distribute\.Strategy objects",
    r"created inside (of )?a different distribution strategy scope",
    r"assert isinstance\(var, \w{1,20}\.TPU\w{1,20}\).{0,300}AssertionError",
]
RELATED = ["strategy_unused"]
