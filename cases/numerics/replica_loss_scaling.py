"""A custom training loop takes steps that are 8 times too large on a TPU

Cause: gradients are summed over the replicas. A loss that is averaged with `tf.reduce_mean` is divided only by one
replica's share of the batch, so the sum is too large by the number of replicas. Keras 2's loss classes refuse their
default reduction in such a loop for this reason, but `tf.reduce_mean` is never checked.

Fix: keep one loss for each example, and divide their sum by the global batch size with `tf.nn.compute_average_loss`.
Pass a regularisation loss through `tf.nn.scale_regularization_loss`.

Tell apart: the loop is your own. If `model.fit` does this, see replica_gradient_scale.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"

TARGETS = np.arange(32, dtype="float32")
ON_ONE_DEVICE = -2 * TARGETS.mean()  # the slope of the mean of (weight - target) ** 2, at zero


def per_replica_mean(losses, batch_size):
    return tf.reduce_mean(losses)


def global_mean(losses, batch_size):
    return tf.nn.compute_average_loss(losses, global_batch_size=batch_size)


def gradient(average, targets):
    replica = tf.distribute.get_replica_context()
    share = tf.gather(tf.reshape(targets, [replica.num_replicas_in_sync, -1]), replica.replica_id_in_sync_group)
    weight = tf.constant(0.0)
    with tf.GradientTape() as tape:
        tape.watch(weight)
        loss = average(tf.square(weight - share), len(targets))
    return replica.all_reduce("SUM", tape.gradient(loss, weight))  # as an optimizer does before it applies them


def broken(rig):
    rig.strategy(replicas=8)
    rig.compare(rig.run(lambda: gradient(per_replica_mean, TARGETS)), ON_ONE_DEVICE)


def fixed(rig):
    rig.strategy(replicas=8)
    rig.compare(rig.run(lambda: gradient(global_mean, TARGETS)), ON_ONE_DEVICE)


SIGNS = ["own-step-scales-wrongly"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/48875",
    "https://github.com/google/edward2/issues/428",
    "https://github.com/Riccorl/Super-SloMo-tf2/issues/17",
]
STAGES = ["trace"]
WORDINGS = [r"for loss reduction when losses are used with `?tf\.distribute\.Strategy`? outside of the built-in"]
