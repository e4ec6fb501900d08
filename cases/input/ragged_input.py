"""TPUStrategy does not support distributed datasets with device prefetch when using sparse or ragged tensors

Cause: a TPU takes dense tensors only. Boxes, tokens and other lists whose length varies by example are often batched
as ragged tensors, which a CPU or GPU accepts.

Fix: pad them to a fixed length in the input pipeline, with `to_tensor(shape=...)` or `padded_batch`, and mask the
padding in the loss.
"""

import tensorflow as tf

NEEDS = ["any-tpu"]
RAISES = ["ValueError"]
MATCH = r"TPUStrategy does not support distributed datasets with device prefetch when using sparse or ragged tensors"

BATCH = 64


def ragged_batches():
    return tf.data.Dataset.from_tensors(tf.ragged.constant([[1.0], [2.0, 3.0]] * (BATCH // 2)))


def total(strategy, batches):
    batch = next(iter(strategy.experimental_distribute_dataset(batches)))
    sums = strategy.run(tf.function(tf.reduce_sum), args=(batch,))
    return float(strategy.reduce("SUM", sums, axis=None))


def broken(rig):
    batches = ragged_batches()
    assert total(rig.strategy(), batches) == 3 * BATCH


def fixed(rig):
    batches = ragged_batches().map(lambda rows: rows.to_tensor(shape=[BATCH, 2]))
    assert total(rig.strategy(), batches) == 3 * BATCH


SOURCES = ["https://github.com/keras-team/keras-cv/issues/1075"]
STAGES = ["input"]
