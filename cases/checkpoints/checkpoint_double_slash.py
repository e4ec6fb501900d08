"""Couldn't match files for checkpoint: latest_checkpoint returns None for a path with a double slash

Cause: old releases look for a checkpoint's files by matching its path, as a pattern, against the names in the folder.
`model//ckpt` can be written, but matches none of them. TensorFlow 2.1 fails in this way, and 2.4 does not.

Fix: build paths with `os.path.join`. If the file named `checkpoint` already holds such paths, correct them there.

Tell apart: the path in the message has `//` in it, other than after `gs:`. If not, see checkpoint_missing_files.
"""

import os

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Can't load save_path when it is None"

v1 = tf.compat.v1


def save_and_restore(folder, prefix):
    with tf.Graph().as_default(), v1.Session() as session:
        bias = tf.Variable([1.0, 2.0])
        session.run(bias.initializer)
        saver = v1.train.Saver()
        saver.save(session, prefix)
        session.run(bias.assign([0.0, 0.0]))
        saver.restore(session, tf.train.latest_checkpoint(folder))
        return session.run(bias)


def broken(rig):
    folder = f"{rig.tmp}/model/"
    np.testing.assert_array_equal(save_and_restore(folder, folder + "/ckpt"), [1.0, 2.0])


def fixed(rig):
    folder = f"{rig.tmp}/model/"
    np.testing.assert_array_equal(save_and_restore(folder, os.path.join(folder, "ckpt")), [1.0, 2.0])


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/16170"]
STAGES = ["save"]
WORDINGS = [
    r"Couldn't match files for checkpoint \S{0,300}[^:\s/]//",
    r"Unsuccessful TensorSliceReader constructor: Failed to find any matching files for \S{0,300}[^:\s/]//",
    r"The passed save_path is not a valid checkpoint: \S{0,300}[^:\s/]//",
]
