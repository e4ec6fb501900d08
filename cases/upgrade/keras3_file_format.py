"""File format not supported: Keras 3 only supports V3 `.keras` and `.weights.h5` files

Cause: from TensorFlow 2.16, `tf.keras` is Keras 3, which neither reads nor writes Keras 2's two default formats: the
TensorFlow checkpoint of `save_weights`, and the SavedModel of `save`. It also refuses `save_format="tf"`, and a name
for saved weights that does not end in `.weights.h5`.

Fix: load the old files once with Keras 2 (the tf-keras package), and save the model as `.h5`, whose weights Keras 3
reads. Name new files `.keras` or `.weights.h5`, and write a SavedModel with `model.export`.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"File format not supported.*Keras 3 only supports"


def build(keras):
    return keras.Sequential([keras.Input([2]), keras.layers.Dense(1, use_bias=False)])


def save_with_keras2(keras2):
    model = build(keras2)
    model.set_weights([np.float32([[2.0], [3.0]])])
    model.save_weights("model/cp.ckpt")
    return "model/cp.ckpt"


def load(keras, path):
    model = build(keras)
    model.load_weights(path)
    return model


def broken(rig):
    path = save_with_keras2(rig.keras2)
    np.testing.assert_array_equal(load(tf.keras, path)(tf.ones([1, 2])), [[5.0]])


def fixed(rig):
    path = save_with_keras2(rig.keras2)
    load(rig.keras2, path).save("converted.h5")
    np.testing.assert_array_equal(load(tf.keras, "converted.h5")(tf.ones([1, 2])), [[5.0]])


SOURCES = ["https://github.com/isikdogan/deepwatermap/issues/12"]
STAGES = ["save"]
WORDINGS = [
    r"Keras (3|Core) only supports V3",
    r"The `?save_format`? argument is deprecated in Keras 3",
    r"The filename must end in `?\.weights\.h5",
    r"filepath provided must end in `?\.(weights\.h5|keras)",
    r"Invalid filepath extension for saving",
]
RELATED = ["keras3_checkpoint_silent"]
