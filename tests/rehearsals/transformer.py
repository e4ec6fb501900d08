"""A text classifier with attention, in mixed bfloat16, with many steps to an execution."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
keras.mixed_precision.set_global_policy("mixed_bfloat16")

with strategy.scope():
    tokens = keras.Input([32], dtype="int32")
    x = layers.Embedding(1000, 32)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 16, dropout=0.1)(x, x))
    outputs = layers.Dense(2, dtype="float32")(layers.GlobalAveragePooling1D()(layers.Dense(32, "gelu")(x)))
    model = keras.Model(tokens, outputs)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.AdamW(clipnorm=1.0), loss, steps_per_execution=32)

texts = np.random.randint(1000, size=[512, 32], dtype="int32"), np.random.randint(2, size=512, dtype="int32")
batches = tf.data.Dataset.from_tensor_slices(texts).repeat().batch(64, drop_remainder=True)
model.fit(batches, steps_per_epoch=3200, epochs=3)
