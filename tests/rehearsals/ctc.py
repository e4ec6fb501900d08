"""Speech recognition with the CTC loss that a TPU can compile."""

import keras
import tensorflow as tf
from keras import layers

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))


def ctc(labels, logits):
    labels, frames = tf.cast(labels, tf.int32), tf.fill(tf.shape(logits)[:1], 12)
    return tf.nn.ctc_loss(labels, logits, tf.fill(tf.shape(frames), 3), frames, logits_time_major=False)


with strategy.scope():
    model = keras.Sequential([keras.Input([12, 8]), layers.Conv1D(16, 3, padding="same"), layers.Dense(6)])
    model.compile("adam", ctc)
sounds = tf.data.Dataset.from_tensors((tf.ones([12, 8]), [1, 2, 3])).repeat(640).batch(32, drop_remainder=True)
model.fit(sounds, epochs=5)
