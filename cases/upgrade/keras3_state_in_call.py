"""ValueError: You cannot add new elements of state to a layer that is already built

Cause: a layer makes a weight or another layer in `call`, the first time that it runs. Keras 2 allowed that. From
TensorFlow 2.16, `tf.keras` is Keras 3, which locks a layer's state once the layer is built.

Fix: make it in `__init__`, or in `build` if it depends on the input's shape.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"You cannot add new elements of state \(variables or sub-layers\) to a layer that is already built"


def check(layer):
    np.testing.assert_array_equal(layer(tf.constant([[40.0, 2.0]])), [[42, 42]])
    assert len(layer.trainable_weights) == 2


def broken(rig):
    class Mix(tf.keras.layers.Layer):
        def call(self, inputs):
            if not hasattr(self, "dense"):
                self.dense = tf.keras.layers.Dense(inputs.shape[-1], kernel_initializer="ones")
            return self.dense(inputs)

    check(Mix())


def fixed(rig):
    class Mix(tf.keras.layers.Layer):
        def build(self, input_shape):
            self.dense = tf.keras.layers.Dense(input_shape[-1], kernel_initializer="ones")

        def call(self, inputs):
            return self.dense(inputs)

    check(Mix())


SOURCES = ["https://keras.io/guides/migrating_to_keras_3", "https://github.com/keras-team/keras-core/pull/820"]
STAGES = ["trace"]
