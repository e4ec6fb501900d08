"""ValueError: Cannot convert '784' to a shape

Cause: `Input` is given a number for its shape, often as `shape=(784)`, which lacks the comma of a tuple. Keras 2 took a
number for a shape of one axis. From TensorFlow 2.16, `tf.keras` is Keras 3, which refuses it.

Fix: write a tuple, `shape=(784,)`.
"""

import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Cannot convert '784' to a shape"


def broken(rig):
    pixels = tf.keras.Input(shape=28 * 28)
    assert list(pixels.shape) == [None, 784]


def fixed(rig):
    pixels = tf.keras.Input(shape=(28 * 28,))
    assert list(pixels.shape) == [None, 784]


SOURCES = [
    "https://github.com/Arm-Examples/ML-zoo/issues/63",
    "https://github.com/aladdinpersson/Machine-Learning-Collection/issues/177",
]
STAGES = ["trace"]
WORDINGS = [r"Cannot convert '\d{1,12}' to a shape"]
