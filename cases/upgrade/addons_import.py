"""import tensorflow_addons fails: No module named 'keras.src.engine'

Cause: tensorflow-addons ended at 0.23, and imports a private module of Keras 2. From TensorFlow 2.16 the package named
`keras` is Keras 3, which has no such module.

Fix: replace what you use from it, or stay on TensorFlow 2.15. As a stopgap, install tf-keras, and before the import
put it in the places where addons looks for Keras 2. That is shown here for the CRF functions only, and it makes
`tf.keras` mean Keras 2 for the rest of the program.

Did not hold: `TF_USE_LEGACY_KERAS=1` is not enough. It redirects `tf.keras`, but addons imports `keras` by name.
"""

import importlib
import sys

import numpy as np
import tensorflow as tf

RAISES = ["ModuleNotFoundError"]
MATCH = r"No module named 'keras\.src\.engine'"
NEEDS = ["tensorflow-addons"]


def put_in_place_of_keras3(keras2):
    if keras2.__name__ == "tf_keras":  # up to TensorFlow 2.15 it is there already
        tf.keras = sys.modules["tensorflow.keras"] = keras2
        for name in ("src.engine", "src.engine.keras_tensor"):
            sys.modules["keras." + name] = importlib.import_module("tf_keras." + name)


def score_with_addons():
    import tensorflow_addons as tfa

    return tfa.text.crf_unary_score(tf.constant([[1, 0]]), tf.constant([2]), tf.constant([[[1.0, 2.0], [4.0, 8.0]]]))


def broken(rig):
    np.testing.assert_array_equal(score_with_addons(), [6.0])


def fixed(rig):
    put_in_place_of_keras3(rig.keras2)
    np.testing.assert_array_equal(score_with_addons(), [6.0])


SIGNS = ["broken-addons"]
SOURCES = ["https://github.com/YyzHarry/SimPer/issues/4"]
STAGES = ["install"]
WORDINGS = [
    r"No module named .?keras\.src\.engine",
    r"(?#guess)TensorFlow Addons \(TFA\) has ended development",
]
RELATED = ["fake_param_addons_crf", "keras3_legacy_layer"]
