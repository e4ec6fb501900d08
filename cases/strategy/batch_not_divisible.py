"""The global batch size is not divisible by the number of replicas

Cause: every core runs the same compiled program on an equal share of the batch. A batch size that was chosen for one
GPU, or lowered to save memory, may not split evenly over 8 cores or more.

Fix: choose the size for one core, and multiply it by `strategy.num_replicas_in_sync`. Under `TPUEstimator` the same
holds for the train, eval and predict batch sizes.
"""

import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"`global_batch_size` 7 is not divisible by `num_replicas_in_sync"


def examples_in_a_step(strategy, batch_size):
    def batches(context):
        return tf.data.Dataset.range(1024).batch(context.get_per_replica_batch_size(batch_size), drop_remainder=True)

    batch = next(iter(strategy.experimental_distribute_datasets_from_function(batches)))
    return sum(len(part) for part in strategy.experimental_local_results(batch))


def broken(rig):
    strategy = rig.strategy(replicas=2)
    batch_size = 7
    assert examples_in_a_step(strategy, batch_size) == batch_size


def fixed(rig):
    strategy = rig.strategy(replicas=2)
    batch_size = 4 * strategy.num_replicas_in_sync
    assert examples_in_a_step(strategy, batch_size) == batch_size


SOURCES = ["https://github.com/google-research/bert/issues/67", "https://github.com/tensorflow/tensorflow/issues/27313"]
STAGES = ["trace", "input", "compile"]
WORDINGS = [
    r"`global_batch_size` \d+ is not divisible by `num_replicas_in_sync",
    r"batch[ _]size.{0,30} must be divisible by (the )?number of (replicas|TPU cores|shards)",
    r"(?#common)[Bb]atch[ _]size.{0,40} (must|should|needs to) be (divisible by|a multiple of) (the number of|8\b)",
    r"(?#common)cannot be sharded \d+ ways along dimension 0",
    r"(?#common)number of samples \d+ is not divisible by (the )?batch size",
    r"keras_support\.py.{0,1000}slice index 0 of dimension 0 out of bounds",
    r"could not be sharded evenly across the sync replicas",
    r"cannot be divisible by number of replicas",
    r"Batch size: \d+ is not divisible by num_workers",
    r"Dimension size must be evenly divisible by \d+ but is \d+.{0,200}InfeedQueue/split",
]
RELATED = ["partial_batch"]
