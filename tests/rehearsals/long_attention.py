"""Faulty: attention over 8192 positions, whose step needs far more memory than a core or this machine has."""

import keras
import tensorflow as tf

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
with strategy.scope():
    tokens = keras.Input([8192], dtype="int32")
    x = keras.layers.Embedding(100, 64)(tokens)
    x = keras.layers.MultiHeadAttention(16, 8, dropout=0.1)(x, x)
    model = keras.Model(tokens, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling1D()(x)))
    model.compile("adam", "mse")
documents = tf.data.Dataset.from_tensors((tf.zeros([8192], tf.int32), [1.0])).repeat(4096)
model.fit(documents.batch(128, drop_remainder=True))
