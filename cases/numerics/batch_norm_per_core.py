"""Batch normalisation gives other numbers on a TPU than on one device, with the same batch

Cause: each core takes the mean and the variance of its own share of the batch. With a few examples a core, as large
images force, those are mostly noise. A larger global batch on more cores does not help.

Fix: pass `synchronized=True` to `BatchNormalization`, which sums the statistics over the cores. In a pretrained model,
freeze those layers instead.

Tell apart: the forward pass already differs. If only the size of the updates does, see replica_loss_scaling.
"""

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow>=2.12"]  # the first with `synchronized`
SYMPTOM = "wrong-value"

BATCH = np.arange(64, dtype="float32").reshape(64, 1)
ON_ONE_DEVICE = (BATCH[0] - BATCH.mean()) / BATCH.std()


def first_example(layer):
    replica = tf.distribute.get_replica_context()
    share = tf.gather(tf.reshape(BATCH, [replica.num_replicas_in_sync, -1, 1]), replica.replica_id_in_sync_group)
    return layer(share, training=True)[0]


def broken(rig):
    with rig.strategy(replicas=2).scope():
        layer = tf.keras.layers.BatchNormalization()
        layer.build([None, 1])
    rig.compare(rig.run(lambda: first_example(layer)), ON_ONE_DEVICE, tolerance=1e-3)


def fixed(rig):
    with rig.strategy(replicas=2).scope():
        layer = tf.keras.layers.BatchNormalization(synchronized=True)
        layer.build([None, 1])
    rig.compare(rig.run(lambda: first_example(layer)), ON_ONE_DEVICE, tolerance=1e-3)


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/18222", "https://github.com/tensorflow/tpu/issues/806"]
