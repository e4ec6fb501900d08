"""Training starts from scratch after Checkpoint.restore on TensorFlow 2.16 or later

Cause: the checkpoint is restored before the model's first call, when its variables do not exist. With Keras 2,
TensorFlow holds the values back, and fills each variable as it is made. Keras 3, which `tf.keras` is from TensorFlow
2.16, makes its variables without asking for those values, and nothing reports it.

Fix: build the model, by calling it once, before you restore. Build the optimizer too, with
`optimizer.build(model.trainable_variables)`.

Held up: the report finds that the checkpoint guide's way of resuming works on 2.15, and starts anew on later releases.

Tell apart: Keras 3 both wrote and read this checkpoint. If Keras 2 wrote it, see keras3_checkpoint_silent.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got \[\[0\]\]"


class Net(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")

    def call(self, inputs):
        return self.dense(inputs)


def save():
    model = Net()
    model(tf.ones([1, 2]))
    model.set_weights([np.float32([[2.0], [3.0]])])
    return tf.train.Checkpoint(model=model).save("model/ckpt")


def broken(rig):
    prefix, model = save(), Net()
    tf.train.Checkpoint(model=model).restore(prefix)
    rig.compare(model(tf.ones([1, 2])), [[5.0]])


def fixed(rig):
    prefix, model = save(), Net()
    model(tf.ones([1, 2]))
    tf.train.Checkpoint(model=model).restore(prefix)
    rig.compare(model(tf.ones([1, 2])), [[5.0]])


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/82209"]
RELATED = ["checkpoint_silent_restore"]
