"""A layer's tf.Variable is never trained on TensorFlow 2.16 or later

Cause: a layer keeps a `tf.Variable` as an attribute, which Keras 2 counted among its weights. From TensorFlow 2.16,
`tf.keras` is Keras 3, which counts only its own variables. `fit` leaves this one as it began, and warns only if the
model has no other weight to train.

Fix: make the variable with `self.add_weight`.

Tell apart: the variable is missing from `model.trainable_weights`. A model whose layers were all frozen on purpose
gives the same warning.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected 0\.5, got 0\b"


def after_one_step(layer):
    model = tf.keras.Sequential([tf.keras.Input([1]), layer])
    model.compile(tf.keras.optimizers.SGD(0.25), "mse")
    model.fit(np.ones([2, 1]), np.ones([2, 1]), verbose=0)
    return float(layer.scale.numpy())


def broken(rig):
    class Scale(tf.keras.layers.Layer):
        def build(self, input_shape):
            self.scale = tf.Variable(0.0)

        def call(self, inputs):
            return inputs * self.scale

    rig.compare(after_one_step(Scale()), 0.5)


def fixed(rig):
    class Scale(tf.keras.layers.Layer):
        def build(self, input_shape):
            self.scale = self.add_weight(name="scale", shape=[], initializer="zeros")

        def call(self, inputs):
            return inputs * self.scale

    rig.compare(after_one_step(Scale()), 0.5)


SOURCES = ["https://keras.io/guides/migrating_to_keras_3"]
WORDINGS = [r"(?#guess)The model does not have any trainable weights"]
