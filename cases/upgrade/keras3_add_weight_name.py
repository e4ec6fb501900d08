"""TypeError: add_weight() got multiple values for argument 'shape'

Cause: a layer or a metric gives `add_weight` the weight's name as its first argument, as Keras 2 had it. From
TensorFlow 2.16, `tf.keras` is Keras 3, where the first argument is the shape. Its later releases notice the string, and
say that `name` must be passed as a keyword argument.

Fix: write `name=` and `shape=`, which both versions take.
"""

import numpy as np
import tensorflow as tf

RAISES = ["TypeError", "ValueError"]
MATCH = r"add_weight\(\) got multiple values for argument 'shape'|`name` must be passed as a keyword argument"


def broken(rig):
    class Shift(tf.keras.layers.Layer):
        def build(self, input_shape):
            self.bias = self.add_weight("bias", shape=[1], initializer="ones")

        def call(self, inputs):
            return inputs + self.bias

    np.testing.assert_array_equal(Shift()(tf.constant([41.0])), [42])


def fixed(rig):
    class Shift(tf.keras.layers.Layer):
        def build(self, input_shape):
            self.bias = self.add_weight(name="bias", shape=[1], initializer="ones")

        def call(self, inputs):
            return inputs + self.bias

    np.testing.assert_array_equal(Shift()(tf.constant([41.0])), [42])


SOURCES = [
    "https://github.com/keras-team/keras/issues/22253",
    "https://github.com/keras-team/keras/pull/22265",
    "https://github.com/MITDeepLearning/introtodeeplearning/issues/163",
]
STAGES = ["trace"]
WORDINGS = [
    r"add_weight\(\) got multiple values for argument '(shape|initializer)'",
    r"`name` must be passed as a keyword argument\. Received: add_weight",
    r"add_weight\(.{0,1000}Could not interpret initializer identifier: [(\[]\d",
    r"add_weight\(.{0,1000}Cannot convert '\S{1,100}' to a shape\. Found invalid dimension '\w' of type '<class 'str'>",
    r"to a shape\. Found invalid entry '\w' of type '<class 'str'>",  # the name, taken letter by letter
]
