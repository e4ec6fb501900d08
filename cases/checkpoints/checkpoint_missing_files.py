"""Unsuccessful TensorSliceReader constructor: Failed to find any matching files for model.ckpt

Cause: no `.index` file has this prefix. Either the prefix is wrong, or only the large `.data` file was copied. That
file holds bare numbers: their names, shapes and places are in the index. `Saver` says `not a valid checkpoint`.

Fix: copy every file that starts with the prefix, and pass the prefix in full, with its step number.

Tell apart: list the folder. If the `.index` file is there, see checkpoint_brackets and checkpoint_double_slash, or
worker_local_files on a remote TPU. If only later steps are there, see checkpoint_deleted_while_read.
"""

import glob
import os
import shutil

import numpy as np
import tensorflow as tf

RAISES = ["NotFoundError"]
MATCH = r"(Failed to find any matching files for|Could not find checkpoint or SavedModel at) copy/ckpt-1"


def save():
    return tf.train.Checkpoint(bias=tf.Variable([1.0, 2.0])).save("model/ckpt")


def copy_and_restore(pattern):
    os.mkdir("copy")
    for path in glob.glob(pattern):
        shutil.copy(path, "copy")
    bias = tf.Variable([0.0, 0.0])
    tf.train.Checkpoint(bias=bias).restore("copy/ckpt-1")
    return bias.numpy()


def broken(rig):
    np.testing.assert_array_equal(copy_and_restore(save() + ".data-*"), [1.0, 2.0])


def fixed(rig):
    np.testing.assert_array_equal(copy_and_restore(save() + ".*"), [1.0, 2.0])


SIGNS = ["may-follow-values"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/7547",
    "https://github.com/cchen156/Learning-to-See-in-the-Dark/issues/67",
]
STAGES = ["save"]
WORDINGS = [
    r"Unsuccessful TensorSliceReader constructor: Failed to find any matching files",
    r"(?#guess)Unsuccessful TensorSliceReader constructor: Failed to get matching files",
    r"Could not find checkpoint or SavedModel at",
    r"Failed to find any matching files for",
    r"The passed save_path is not a valid checkpoint",
    r"Couldn't match files for checkpoint",
    r"Can't load save_path when it is None",
    r"\.data-\d{5}-of-\d{5}; No such file or directory",
    r"(?#common)Unable to open table file \S{1,300}: (Not found|NOT_FOUND|Failed precondition)",
]
RELATED = ["checkpoint_brackets", "checkpoint_double_slash", "checkpoint_deleted_while_read"]
