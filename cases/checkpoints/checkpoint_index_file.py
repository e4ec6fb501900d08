"""Tensor name "..." not found in checkpoint files model.ckpt.index

Cause: the path names the checkpoint's `.index` file, not its prefix. TensorFlow then takes that file for a whole
checkpoint in the old one-file format. It opens, and seems to hold no tensors, so the error blames a variable that was
in fact saved.

Fix: drop `.index` from the path.

Tell apart: the path at the end of the message ends in `.index`. If it does not, the checkpoint is in the old format
and really lacks that name: see checkpoint_key_not_found.
"""

import numpy as np
import tensorflow as tf

RAISES = ["NotFoundError"]
MATCH = r'Tensor name "hid_b" not found in checkpoint files model/ckpt\.index'

v1 = tf.compat.v1


def save():
    with tf.Graph().as_default(), v1.Session() as session:
        session.run(tf.Variable([1.0, 2.0], name="hid_b").initializer)
        return v1.train.Saver().save(session, "model/ckpt")


def restore(path):
    with tf.Graph().as_default(), v1.Session() as session:
        bias = tf.Variable([0.0, 0.0], name="hid_b")
        v1.train.Saver().restore(session, path)
        return session.run(bias)


def broken(rig):
    prefix = save()
    np.testing.assert_array_equal(restore(prefix + ".index"), [1.0, 2.0])


def fixed(rig):
    prefix = save()
    np.testing.assert_array_equal(restore(prefix), [1.0, 2.0])


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/9465"]
STAGES = ["save"]
WORDINGS = [r"Tensor name .{1,300} not found in checkpoint files .{1,300}\.index\b"]
RELATED = ["checkpoint_key_not_found", "checkpoint_silent_restore"]
