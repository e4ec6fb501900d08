"""Restoring from checkpoint failed: Key ... not found in checkpoint

Cause: `Saver` and Estimators look each variable up by its name, and the model has a name that the checkpoint lacks.
A variable or its scope was renamed, or the variable was never saved: published checkpoints often leave out the
optimizer's, whose names end in `adam_m` or `Adam_1`.

Fix: compare the model's names with `tf.train.list_variables(prefix)`, and give `Saver` a dictionary from saved names
to variables. Leave out of it the variables that were never saved, and initialise those.
"""

import numpy as np
import tensorflow as tf

RAISES = ["NotFoundError"]
MATCH = r"Key encoder/bias not found in checkpoint"

v1 = tf.compat.v1


def save():
    with tf.Graph().as_default(), v1.Session() as session:
        session.run(tf.Variable([1.0, 2.0], name="dense/bias").initializer)
        return v1.train.Saver().save(session, "model/ckpt")


def broken(rig):
    prefix = save()
    with tf.Graph().as_default(), v1.Session() as session:
        bias = tf.Variable([0.0, 0.0], name="encoder/bias")
        v1.train.Saver().restore(session, prefix)
        np.testing.assert_array_equal(session.run(bias), [1.0, 2.0])


def fixed(rig):
    prefix = save()
    with tf.Graph().as_default(), v1.Session() as session:
        bias = tf.Variable([0.0, 0.0], name="encoder/bias")
        v1.train.Saver({"dense/bias": bias}).restore(session, prefix)
        np.testing.assert_array_equal(session.run(bias), [1.0, 2.0])


SOURCES = [
    "https://github.com/ymcui/Chinese-ELECTRA/issues/49",
    "https://github.com/tensorflow/tensorflow/issues/11964",
]
STAGES = ["save"]
WORDINGS = [
    r"Key \S{1,300} not found in checkpoint",
    r"(?#fallback)Tensor name .{1,300} not found in checkpoint files",
    r"(?#fallback)Variable name or other graph key that is missing from the checkpoint",
]
RELATED = ["checkpoint_silent_restore"]
