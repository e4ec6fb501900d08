"""Unable to open table file ... not an sstable (bad magic number) when restoring a checkpoint

Cause: the path names the checkpoint's `.data-00000-of-00001` file. A checkpoint is several files that share a prefix,
and `restore` wants the prefix, which is itself no file. Given a real file, TensorFlow tries to read it as a table of
tensors, and finds only raw numbers. A tiny file gives `file is too short to be an sstable`.

Fix: pass the prefix, such as `model.ckpt-1000`. `save` and `tf.train.latest_checkpoint` both return it.

Tell apart: look at the path in the message. Any other file in place of the prefix, such as the one named `checkpoint`,
fails in the same way. If the path is the prefix or its `.index`, the index is damaged: copy it again.
"""

import numpy as np
import tensorflow as tf

RAISES = ["DataLossError"]
MATCH = r"Unable to open table file .*\.data-00000-of-00001.*not an sstable \(bad magic number\)"

TRAINED = np.arange(100, dtype="float32")


def save():
    return tf.train.Checkpoint(weights=tf.Variable(TRAINED)).save("model/ckpt")


def restore(path):
    weights = tf.Variable(tf.zeros(100))
    tf.train.Checkpoint(weights=weights).restore(path)
    return weights.numpy()


def broken(rig):
    prefix = save()
    np.testing.assert_array_equal(restore(prefix + ".data-00000-of-00001"), TRAINED)


def fixed(rig):
    prefix = save()
    np.testing.assert_array_equal(restore(prefix), TRAINED)


SOURCES = [
    "https://github.com/tensorflow/models/issues/724",
    "https://github.com/tensorflow/tensorflow/issues/13588",
]
STAGES = ["save"]
WORDINGS = [
    r"(Unable to open table file.{0,600}|Data loss: |DATA_LOSS: )(not an sstable|file is too short to be an sstable)",
    r"(?#common)not an sstable \(bad magic number\)",  # LevelDB says these too
    r"(?#common)file is too short to be an sstable",
]
RELATED = ["checkpoint_index_file", "checkpoint_missing_files"]
