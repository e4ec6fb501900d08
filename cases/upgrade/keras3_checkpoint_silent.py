"""A checkpoint from TensorFlow 2.15 restores nothing into the same model on 2.16 or later

Cause: `tf.train.Checkpoint` finds each variable by the chain of attributes that leads to it. Keras 3, which `tf.keras`
is from TensorFlow 2.16, names those attributes differently from Keras 2. No chain matches, which is not an error, and
the model keeps its initial weights.

Fix: restore into the same model built with Keras 2 (the tf-keras package), copy the weights across with
`set_weights`, and save again. The optimizer's state is not carried over.

Tell apart: `tf.train.list_variables(prefix)` shows `layer_with_weights-0` in a Keras 2 model's checkpoint. If Keras 3
wrote the checkpoint, see keras3_unbuilt_restore.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got \[\[0\]\]"


def build(keras):
    return keras.Sequential([keras.Input([2]), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")])


def save_with_keras2(keras2):
    model = build(keras2)
    model.set_weights([np.float32([[2.0], [3.0]])])
    return tf.train.Checkpoint(model=model).save("model/ckpt")


def broken(rig):
    prefix, model = save_with_keras2(rig.keras2), build(tf.keras)
    tf.train.Checkpoint(model=model).restore(prefix)
    rig.compare(model(tf.ones([1, 2])), [[5.0]])


def fixed(rig):
    prefix, model = save_with_keras2(rig.keras2), build(tf.keras)
    old_model = build(rig.keras2)
    tf.train.Checkpoint(model=old_model).restore(prefix).assert_existing_objects_matched()
    model.set_weights(old_model.get_weights())
    rig.compare(model(tf.ones([1, 2])), [[5.0]])


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/82209"]
STAGES = ["save"]
WORDINGS = [
    r"(?#hint, fallback)could not be found in the restored object: \(root\)[\w.]{0,60}\.layer_with_weights-\d",
]
RELATED = ["checkpoint_silent_restore", "keras3_unbuilt_restore"]
