"""ValueError: Only input tensors may be passed as positional arguments

Cause: a layer is called with a flag or a number by position, as in `block(x, training)`. Keras 2 passed it on to
`call`. From TensorFlow 2.16, `tf.keras` is Keras 3, which takes every positional argument for an input tensor.

Fix: pass whatever is not a tensor by keyword, as in `block(x, training=training)`.

Tell apart: the value in the message is a flag, a number or `None`. If it is a layer, that layer was never called on its
own input.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Only input tensors may be passed as positional arguments"


class Block(tf.keras.layers.Layer):
    def call(self, inputs, training=False):
        return 2 * inputs if training else inputs


def broken(rig):
    np.testing.assert_array_equal(Block()(tf.constant([21.0]), True), [42])


def fixed(rig):
    np.testing.assert_array_equal(Block()(tf.constant([21.0]), training=True), [42])


SOURCES = [
    "https://github.com/keras-team/keras/issues/18676",
    "https://github.com/keras-team/keras-core/issues/951",
]
STAGES = ["trace"]
