"""Written for TensorFlow 2.4. `tpucases scan` lists what has gone since, and `--fix` rewrites it."""

import tensorflow as tf

resolver = tf.distribute.cluster_resolver.TPUClusterResolver("local")
tf.tpu.experimental.initialize_tpu_system(resolver)
with tf.distribute.TPUStrategy(resolver).scope():
    layers = [tf.keras.layers.experimental.preprocessing.Rescaling(1 / 255), tf.keras.layers.Dense(1)]
    model = tf.keras.Sequential(layers)
    model.compile(tf.keras.optimizers.Adam(lr=0.01), "mse")
batches = tf.data.Dataset.from_tensors((tf.ones([64, 4]), tf.ones([64, 1]))).repeat()
model.fit_generator(batches, steps_per_epoch=2)
