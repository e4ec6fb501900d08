"""Faulty: the model is built before the strategy's scope, and compiled inside it."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])
with strategy.scope():
    model.compile("adam", "mse")
model.fit(np.ones([64, 4]), np.ones([64, 1]), batch_size=16)
