"""Keras 3 trains to other weights on a TPU or several GPUs than on one device

Cause: a bug in Keras 3, seen on 3.5 to 3.7. `fit` averages the loss over each replica's share of the batch, and then
sums the replicas' gradients, so they are too large by the number of replicas. With SGD that is a learning rate eight
times too high on eight replicas. There is no error or warning.

Fix: move to Keras 3.10 or later. On any version, a loss with `reduction="sum"` that divides by the global batch size
itself gives the right gradients. The loss that an affected Keras prints is then only one replica's share.

Tell apart: this is `model.fit` with a built-in loss. For a training loop of your own, see replica_loss_scaling.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"

BATCH, STEPS, RATE = 32, 5, 0.01
ON_ONE_DEVICE = 1 - (1 - 2 * RATE) ** STEPS  # gradient descent on (weight - 1) ** 2, from zero


class GlobalMeanSquaredError(tf.keras.losses.Loss):
    def call(self, y_true, y_pred):
        return tf.reduce_mean(tf.square(y_true - y_pred), axis=-1) / BATCH


def trained_weight(strategy, loss):
    with strategy.scope():
        dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        model.compile(tf.keras.optimizers.SGD(RATE), loss)
    batches = tf.data.Dataset.from_tensors(([1.0], [1.0])).repeat().batch(BATCH, drop_remainder=True)
    model.fit(batches, steps_per_epoch=STEPS, verbose=0)
    return model.get_weights()[0].item()


def broken(rig):
    weight = trained_weight(rig.strategy(replicas=8), tf.keras.losses.MeanSquaredError())
    rig.compare(weight, ON_ONE_DEVICE, tolerance=1e-3)


def fixed(rig):
    weight = trained_weight(rig.strategy(replicas=8), GlobalMeanSquaredError(reduction="sum"))
    rig.compare(weight, ON_ONE_DEVICE, tolerance=1e-3)


SIGNS = ["fit-scales-wrongly"]
AFFECTS = ["keras>=3.5,<3.8"]  # where `tpucases bisect` finds it
SOURCES = ["https://github.com/keras-team/keras/pull/20609"]
RELATED = ["replica_loss_scaling"]
