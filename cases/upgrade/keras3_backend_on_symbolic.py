"""AttributeError: 'tuple' object has no attribute 'rank', from K.concatenate on a Keras tensor

Cause: a functional model calls a function of `tf.keras.backend` on a layer's output. Keras 2 turned each such call into
a layer. From TensorFlow 2.16, `tf.keras` is Keras 3, where these functions still expect TensorFlow's tensors, while a
Keras tensor's shape is a plain tuple and its type a string. `K.concatenate`, `K.dot` and `K.softmax` ask the tuple for
its `rank`, and `K.mean` and `K.std` ask the string for its `base_dtype`. An op that makes one tensor of a list,
as `tf.reduce_mean([a, b], 0)` does, complains that a `KerasTensor` has no `len()`.

Fix: use a layer, such as `Concatenate`, or the function's counterpart in `keras.ops`. Inside a layer's `call` the
tensors are TensorFlow's, and the old function works.

Unconfirmed: no user's report of this message from `K.concatenate` was found. The sources are Keras's rule, and the same
message from a layer that asks a shape for its rank.

Tell apart: the traceback of a `K.` function ends in `keras/src/legacy/backend.py`. In other code that reads
`shape.rank`, write `len(shape)`. Most other functions, such as `K.sum` and `tf.concat`, give the message of
keras3_symbolic_tensor.
"""

import numpy as np
import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"'tuple' object has no attribute 'rank'"


def broken(rig):
    features = tf.keras.Input([2])
    model = tf.keras.Model(features, tf.keras.backend.concatenate([features, features], axis=-1))
    np.testing.assert_array_equal(model(tf.constant([[4.0, 2.0]])), [[4, 2, 4, 2]])


def fixed(rig):
    features = tf.keras.Input([2])
    model = tf.keras.Model(features, tf.keras.layers.Concatenate(axis=-1)([features, features]))
    np.testing.assert_array_equal(model(tf.constant([[4.0, 2.0]])), [[4, 2, 4, 2]])


SIGNS = ["backend-on-keras-tensor"]
SOURCES = ["https://keras.io/guides/migrating_to_keras_3", "https://github.com/keras-team/keras-cv/issues/2133"]
STAGES = ["trace"]
WORDINGS = [
    r"legacy.backend\.py.{0,1000}'tuple' object has no attribute '(rank|as_list|is_fully_defined)'",
    r"legacy.backend\.py.{0,1000}'str' object has no attribute 'base_dtype'",
    r"ValueError: TypeError: object of type 'KerasTensor' has no len\(\)",
    r"(?#guess)'tuple' object has no attribute 'rank'",
    r"(?#guess)'str' object has no attribute 'base_dtype'",
]
RELATED = ["keras3_symbolic_tensor"]
