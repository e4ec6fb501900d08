"""Written for TensorFlow 2.4. `tpucases scan` lists what has gone since."""

import tensorflow as tf

layers = [tf.keras.layers.experimental.preprocessing.Rescaling(1 / 255), tf.keras.layers.Dense(1)]
model = tf.keras.Sequential(layers)
model.compile(tf.keras.optimizers.Adam(lr=0.01), "mse")
model.fit_generator(iter([(tf.ones([8, 4]), tf.ones([8, 1]))]), steps_per_epoch=1)
