"""AttributeError: module 'keras.layers' has no attribute 'experimental'

Cause: from TensorFlow 2.16, `tf.keras` is Keras 3. It has no `experimental` namespaces, no `keras.engine`, and few of
the functions of `keras.backend`.

Fix: use the name that Keras 3 has for it. `tpucases scan --fix` rewrites those that have one safe answer. For a name
with no successor, or a library that you cannot change, install tf-keras and set `TF_USE_LEGACY_KERAS=1` before
importing TensorFlow.
"""

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow>=2.6"]  # before it, these layers are only experimental
RAISES = ["AttributeError"]
MATCH = r"module 'keras[\w.]*\.layers' has no attribute 'experimental'"


def broken(rig):
    rescale = tf.keras.layers.experimental.preprocessing.Rescaling(0.5)
    np.testing.assert_array_equal(rescale(tf.constant([84.0])), [42])


def fixed(rig):
    rescale = tf.keras.layers.Rescaling(0.5)
    np.testing.assert_array_equal(rescale(tf.constant([84.0])), [42])


SIGNS = ["keras2-name"]
SOURCES = ["https://github.com/tensorflow/models/issues/13495", "https://github.com/tensorflow/tensorflow/issues/64349"]
STAGES = ["install"]
WORDINGS = [
    r"module '[\w.]{0,30}keras[\w.]{0,60}' has no attribute '(experimental|__internal__|engine|wrappers"
    r"|legacy_tf_layers)'",
    r"module 'keras\.(_tf_keras|api|src|backend)[\w.]{0,60}' has no attribute '\w{1,60}'",
    r"No module named '(tensorflow\.)?keras\.(engine|wrappers|legacy_tf_layers|\w{1,20}\.(experimental"
    r"|\w{1,20}_utils)|preprocessing\.text|layers\.\w{1,30}|saving\.\w{1,20}|__internal__)",
    r"cannot import name '\w{1,60}' from '(tensorflow\.)?keras\.(layers|backend|utils|preprocessing|engine)",
    r"Your currently installed version of Keras is Keras 3, but this is not yet supported",
    r"AttributeError: '\w{1,60}' object has no attribute 'reset_states'",
]
RELATED = ["keras3_legacy_optimizer", "addons_import"]
