"""CancelledError: Iterator was cancelled, or a sudden End of sequence, after another error

Cause: when one op of a step fails, TensorFlow cancels the others. If one of them was waiting for a batch, the
iterator's prefetch thread is cancelled for good. Each later use says `Iterator was cancelled` or, on newer versions,
`End of sequence`, even on a dataset that repeats for ever. Under `TPUEstimator`, the infeed and the outfeed then find
their session or queue closed.

Fix: make a new iterator after any failed step. Then read the first error in the log, which is the real one.

Unconfirmed: no report was found of an iterator that is used again after a failed step. The sources show the
cancellation in TensorFlow's code, and a TPU log in which cancelled functions are listed before the real error.

Tell apart: an earlier step failed with another error. With none, the data really ended: see input_ran_out.
"""

import time

import numpy as np
import tensorflow as tf

RAISES = ["CancelledError", "OutOfRangeError"]  # to 2.9, and from 2.15 on
MATCH = r"Iterator was cancelled|End of sequence"


def after(seconds, value):
    return tf.compat.v1.py_func(lambda value: time.sleep(seconds) or value, [value], value.dtype, stateful=False)


def slow_dataset():
    tf.config.threading.set_inter_op_parallelism_threads(4)  # a step's ops overlap, even on one core
    return tf.data.Dataset.from_tensors(2.0).repeat().map(lambda value: after(1.5, value)).prefetch(1)


@tf.function
def step(batches, label):
    return next(batches) * tf.gather([1.0, 3.0], after(0.3, label))


def broken(rig):
    dataset = slow_dataset()
    batches = iter(dataset)
    np.testing.assert_raises_regex(tf.errors.OpError, "is not in", step, batches, tf.constant(7))
    assert float(step(batches, tf.constant(1))) == 6.0


def fixed(rig):
    dataset = slow_dataset()
    batches = iter(dataset)
    np.testing.assert_raises_regex(tf.errors.OpError, "is not in", step, batches, tf.constant(7))
    batches = iter(dataset)
    assert float(step(batches, tf.constant(1))) == 6.0


SIGNS = ["may-follow-values"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/blob/06bcea8d4e5a86aa0509fde2d7a3d997862a58f9/"
    "tensorflow/core/kernels/data/prefetch_dataset_op.cc",
    "https://github.com/huggingface/transformers/issues/4996",
    "https://github.com/tensorflow/tpu/issues/159",
]
WORDINGS = [
    r"(?#consequence)Iterator was cancelled",
    r"(?#common, consequence, fallback)End of sequence",
    r"(?#consequence)Function was cancelled before it was started",
    r"(?#consequence)RecvAsync is cancelled",
    r"(?#consequence)\[_Derived_\]Loop execution was cancelled",
    r"(?#consequence)Error recorded from (in|out)feed.{0,80}(Session (is|has been) closed"
    r"|Attempted to use a closed Session)",
    r"(?#consequence)(Error recorded from (in|out)feed|during infeed/outfeed).{0,200}Step was cancelled",
    r"(?#consequence)Bad hardware status: Queue is closed",
]
RELATED = ["input_ran_out"]
