"""Faulty: a layer multiplies int64 matrices, which only the TPU compiler refuses."""

import keras
import tensorflow as tf

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))


class TwoHops(keras.layers.Layer):
    def call(self, edges):
        edges = tf.cast(edges, tf.int64)
        return tf.cast(edges @ edges, tf.float32)


with strategy.scope():
    model = keras.Sequential([keras.Input([4, 4]), TwoHops(name="hops"), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
model.fit(tf.data.Dataset.from_tensors((tf.eye(4), tf.ones([4, 1]))).repeat(64).batch(16, drop_remainder=True))
