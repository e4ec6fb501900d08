"""Failed to find any matching files for a checkpoint that exists, with square brackets in its path

Cause: TensorFlow writes to the path as it stands, but looks for the files with it as a glob pattern, in which `[64,32]`
means one of those characters. A run named after a list of its settings saves with no complaint, and cannot be restored.

Fix: keep brackets out of the path. The files that are already saved are whole: rename their folder.

Tell apart: the path in the message has `[` in it. If not, see checkpoint_missing_files.
"""

import os

import numpy as np
import tensorflow as tf

RAISES = ["NotFoundError"]
MATCH = r"(Failed to find any matching files for|Could not find checkpoint or SavedModel at) units=\[64,32\]/ckpt-1"


def save(folder):
    tf.train.Checkpoint(bias=tf.Variable([1.0, 2.0])).save(folder + "/ckpt")


def restore(folder):
    bias = tf.Variable([0.0, 0.0])
    tf.train.Checkpoint(bias=bias).restore(folder + "/ckpt-1")
    return bias.numpy()


def broken(rig):
    save("units=[64,32]")
    np.testing.assert_array_equal(restore("units=[64,32]"), [1.0, 2.0])


def fixed(rig):
    save("units=[64,32]")
    os.rename("units=[64,32]", "units=64-32")
    np.testing.assert_array_equal(restore("units=64-32"), [1.0, 2.0])


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/34290",
    "https://github.com/tensorflow/tensorflow/issues/35489",
    "https://github.com/tensorflow/tensorflow/issues/6082",
]
STAGES = ["save"]
WORDINGS = [
    r"Unsuccessful TensorSliceReader constructor: Failed to find any matching files for [^\s[]{1,300}\[\w",
    r"Could not find checkpoint or SavedModel at [^\s[]{1,300}\[\w",  # 2.4
    r"Couldn't match files for checkpoint [^\s[]{1,300}\[\w",
]
