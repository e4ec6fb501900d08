"""loss: nan and every metric nan on a TPU or several GPUs, while the model still learns

Cause: a bug in Keras 3.7 to 3.9. Each replica adds its batch to a metric's running total, and the totals are then
summed, so every step multiplies the total and the count by the number of replicas. On eight replicas they overflow
float32 in some 43 steps, and their ratio is NaN. Until then the figure is finite but wrong. The weights are right.

Fix: move to Keras 3.10 or later. Where the version is given, as in a hosted notebook, train with
Keras 2: install tf-keras, and import `tf_keras` or set `TF_USE_LEGACY_KERAS=1` before importing TensorFlow.

Held up: the report that blames an overflow of the metrics' totals, and says that training itself is fine.

Tell apart: every metric is NaN, even an accuracy, and the weights are finite. A model that really diverges has NaN
weights, and an accuracy that is poor but finite.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got nan"

STEPS, RATE = 70, 0.01
ERRORS = (1 - 2 * RATE) ** np.arange(STEPS + 1)  # of gradient descent on (weight - 1) ** 2, from zero


def mean_loss(keras, strategy):
    with strategy.scope():
        model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
        model.compile(keras.optimizers.SGD(RATE), "mse")
    batches = tf.data.Dataset.from_tensors(([1.0], [1.0])).repeat().batch(32, drop_remainder=True)
    history = model.fit(batches, steps_per_epoch=STEPS, verbose=0).history
    np.testing.assert_array_less(abs(model.get_weights()[0]), 1.001)  # the model has not diverged
    return history["loss"][0]


def broken(rig):
    loss = mean_loss(tf.keras, rig.strategy(replicas=8))
    rig.compare(loss, np.mean(ERRORS[:-1] ** 2), tolerance=0.01)


def fixed(rig):
    loss = mean_loss(rig.keras2, rig.strategy(replicas=8))
    rig.compare(loss, np.mean(ERRORS[:-1] ** 2), tolerance=0.01)


SIGNS = ["metrics-overflow"]
AFFECTS = ["keras>=3.7,<3.10"]  # where `tpucases bisect` finds it
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/86953",
    "https://github.com/keras-team/keras/issues/21061",
    "https://github.com/keras-team/keras/issues/21467",
]
STAGES = ["run"]
WORDINGS = [r"loss: nan - \w{0,40}acc\w{0,20}: nan", r"accuracy: nan - (\w{1,40}: nan - ){0,5}loss: nan"]
RELATED = ["replica_gradient_scale"]
