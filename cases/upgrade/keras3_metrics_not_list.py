"""ValueError: Expected `metrics` argument to be a list, tuple, or dict

Cause: `compile` is given one metric by itself, as in `metrics="accuracy"`. Keras 2 took that for a list of one. From
TensorFlow 2.16, `tf.keras` is Keras 3, which refuses it. TensorFlow 2.1 did too, with a `TypeError`.

Fix: put the metric in a list. The same goes for `weighted_metrics`.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Expected `metrics` argument to be a list, tuple, or dict"


def zeros():
    return tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1, kernel_initializer="zeros")])


def broken(rig):
    model = zeros()
    model.compile("sgd", "mse", metrics="mae")
    assert model.evaluate(np.ones([2, 1]), np.full([2, 1], 3.0), verbose=0) == [9, 3]


def fixed(rig):
    model = zeros()
    model.compile("sgd", "mse", metrics=["mae"])
    assert model.evaluate(np.ones([2, 1]), np.full([2, 1], 3.0), verbose=0) == [9, 3]


SIGNS = ["one-metric"]
SOURCES = [
    "https://github.com/keras-team/keras-core/issues/638",
    "https://github.com/google/differential-privacy/pull/280",
]
STAGES = ["trace"]
WORDINGS = [
    r"Expected `(weighted_)?metrics` argument to be a list, tuple, or dict",
    r"Type of `metrics` argument not understood\. Expected a list or dictionary",
]
