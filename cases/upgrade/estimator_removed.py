"""AttributeError: module 'tensorflow' has no attribute 'estimator'

Cause: TensorFlow 2.16 removed Estimators, `TPUEstimator` among them, also from `tf.compat.v1`. The error often comes
from a library that you import, not from your own code.

Fix: port the model to Keras, with `TPUStrategy` in place of `TPUEstimator`. To run the code as it is, stay on
TensorFlow 2.15, which needs Python 3.11 or older.

Tell apart: before 2.16, reports trace the same message to a broken installation of the tensorflow-estimator package.
"""

import numpy as np
import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"module 'tensorflow' has no attribute 'estimator'"


def batches():
    return tf.data.Dataset.from_tensors(([[1.0]], [[2.0]]))


def model_fn(features, labels, mode):
    weight = tf.compat.v1.get_variable("weight", initializer=[[0.0]])
    loss = tf.reduce_mean(tf.square(features @ weight - labels))
    step = tf.compat.v1.train.GradientDescentOptimizer(0.25).minimize(loss, tf.compat.v1.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


def broken(rig):
    estimator = tf.estimator.Estimator(model_fn, "model")
    estimator.train(batches)
    np.testing.assert_allclose(estimator.get_variable_value("weight"), [[1.0]])


def fixed(rig):
    dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = tf.keras.Sequential([tf.keras.Input([1]), dense])
    model.compile(tf.keras.optimizers.SGD(0.25), "mse")
    model.fit(batches(), verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], [[1.0]])


SIGNS = ["estimator-name"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/76349",
    "https://github.com/tensorflow/models/issues/11252",
    "https://github.com/tensorflow/tensorflow/issues/13856",
]
STAGES = ["install"]
WORDINGS = [
    r"module 'tensorflow[\w.]{0,60}' has no attribute 'estimator'",
    r"cannot import name 'estimator' from 'tensorflow",
    r"No module named 'tensorflow(\.python|\.compat\.v1)?[._]estimator",
]
