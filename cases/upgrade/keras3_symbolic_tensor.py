"""ValueError: A KerasTensor cannot be used as input to a TensorFlow function

Cause: a functional model calls a `tf.` op on a layer's output. Keras 2 turned each such call into a layer. From
TensorFlow 2.16, `tf.keras` is Keras 3, whose symbolic tensors belong to no backend, and it does not.

Fix: move the op into a layer's `call`, where the tensors are real, or use its counterpart in `keras.ops`.

Tell apart: if the traceback passes through `tf_keras` or `tensorflow_hub`, a Keras 2 layer was called in a Keras 3
model: see keras3_legacy_layer. `K.concatenate` and `K.mean` give other messages: see keras3_backend_on_symbolic.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"A KerasTensor cannot be used as input to a TensorFlow function"


class MeanOverTokens(tf.keras.layers.Layer):
    def call(self, tokens):
        return tf.reduce_mean(tokens, axis=1)


def broken(rig):
    tokens = tf.keras.Input([2, 1])
    model = tf.keras.Model(tokens, tf.reduce_mean(tokens, axis=1))
    np.testing.assert_array_equal(model(tf.constant([[[2.0], [4.0]]])), [[3.0]])


def fixed(rig):
    tokens = tf.keras.Input([2, 1])
    model = tf.keras.Model(tokens, MeanOverTokens()(tokens))
    np.testing.assert_array_equal(model(tf.constant([[[2.0], [4.0]]])), [[3.0]])


SIGNS = ["op-on-keras-tensor"]
SOURCES = [
    "https://github.com/ayoolaolafenwa/PixelLib/issues/181",
    "https://github.com/taipingeric/yolo-v4-tf.keras/issues/27",
]
STAGES = ["trace"]
WORDINGS = [
    r"A KerasTensor cannot be used as input to a TensorFlow function",
    r"an intermediate (TF-)?Keras symbolic input/output, to a TF API that does not allow",
]
