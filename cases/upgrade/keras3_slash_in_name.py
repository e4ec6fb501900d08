"""ValueError: Argument `name` must be a string and cannot contain character `/`

Cause: a layer or a weight has a name such as `block1/conv`, as models that were ported from TensorFlow 1 often do. From
TensorFlow 2.16, `tf.keras` is Keras 3, which keeps the slash for joining names into a variable's path.

Fix: put an underscore in its place. If the names are in a library or a saved model, install tf-keras and set
`TF_USE_LEGACY_KERAS=1` before importing TensorFlow.

Tell apart: the name after `Received:` is a string. If it is a layer, `Sequential` was given its layers one by one, and
wants them in a list.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Argument `name` must be a string and cannot contain character `/`"


def broken(rig):
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones", name="head/dense")
    np.testing.assert_array_equal(layer(tf.constant([[40.0, 2.0]])), [[42]])


def fixed(rig):
    layer = tf.keras.layers.Dense(1, kernel_initializer="ones", name="head_dense")
    np.testing.assert_array_equal(layer(tf.constant([[40.0, 2.0]])), [[42]])


SOURCES = [
    "https://github.com/rishigami/Swin-Transformer-TF/issues/25",
    "https://github.com/martinsbruveris/tensorflow-image-models/issues/103",
    "https://github.com/keras-team/keras/pull/20130",
]
STAGES = ["trace"]
WORDINGS = [r"Argument `name` must be a string and cannot contain character"]
