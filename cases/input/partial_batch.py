"""Input to reshape is a tensor with N values, but the requested shape has M, on the last batch of an epoch

Cause: the step has the batch size written into it, and the data does not divide into whole batches. XLA compiles anew
for the short last batch, and the fixed size no longer fits.

Fix: batch with `drop_remainder=True`, which also spares the second compilation. To keep every example, as in an
evaluation, write `-1` or `tf.shape(x)[0]` in place of the size.

Tell apart: it comes at the end of an epoch, and the two counts are in the ratio of the short batch to a whole one. On
the first step, see reshape_mismatch. If the error names `IteratorGetNext`, and the counts are those of one image, see
record_image_size.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"Input to reshape is a tensor with 4 values, but the requested shape has 8"

BATCH = 4


def total(images):
    images = tf.compat.v1.placeholder_with_default(images, [None, 2, 1])  # as in `fit`, tracing sees no batch size
    return tf.reduce_sum(tf.reshape(images, [BATCH, 2]))


def images(count):
    return tf.data.Dataset.from_tensor_slices(np.ones([count, 2, 1], "float32"))


def broken(rig):
    step = rig.compile(total)
    batches = images(10).batch(BATCH)
    np.testing.assert_array_equal([step(batch) for batch in batches], [8.0, 8.0])


def fixed(rig):
    step = rig.compile(total)
    batches = images(10).batch(BATCH, drop_remainder=True)
    np.testing.assert_array_equal([step(batch) for batch in batches], [8.0, 8.0])


SIGNS = ["later-batch-does-not-fit", "may-follow-count", "may-follow-shape"]
SOURCES = ["https://github.com/tensorflow/tensorflow/issues/43276"]
STAGES = ["run", "trace", "compile", "input"]
WORDINGS = [
    r"(?#batches)Input to reshape is a tensor with (\d+) values, but the requested shape has (\d+)",
    r"(?#fewer)Input to reshape is a tensor with (\d+) values, but the requested shape has (\d+)",
    r"(?#common, guess)slice index \d+ of dimension 0 out of bounds.{0,400}(TPU|tpu_)",
]
