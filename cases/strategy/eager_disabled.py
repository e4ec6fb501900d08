"""__iter__() is only supported inside of tf.function or when eager execution is enabled

Cause: the program runs in TensorFlow 1's graph mode, most often after `disable_eager_execution()`. There a loop cannot
read a distributed dataset, `experimental_connect_to_cluster` refuses to run, and Keras 2 does not support a strategy
with a model whose input shape it does not know.

Fix: remove `disable_eager_execution()` and `disable_v2_behavior()`, and restart the kernel. If Keras must stay in graph
mode, give the first layer an `input_shape`, and do not subclass `Model`.

Unconfirmed: a report has Keras's message from a TPU. It comes under a strategy on the CPU, but the Keras 2 of
TensorFlow 2.15 and later leaves that check out for a `TPUStrategy`.

Tell apart: if you turned it off to escape `does not support pure eager execution`, see eager_strategy_run.
"""

import tensorflow as tf

RAISES = ["RuntimeError"]
MATCH = r"__iter__\(\) is only supported inside of tf\.function or when eager execution is enabled"


def examples_read(strategy):
    batches = strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensors(1.0).repeat(128).batch(64))
    return sum(len(share) for batch in batches for share in strategy.experimental_local_results(batch))


def broken(rig):
    strategy = rig.strategy()
    tf.compat.v1.disable_eager_execution()
    assert examples_read(strategy) == 128


def fixed(rig):
    strategy = rig.strategy()
    assert examples_read(strategy) == 128


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/41074",
    "https://github.com/tensorflow/tensorflow/issues/38506",
    "https://github.com/tensorflow/models/issues/10240",
]
STAGES = ["trace"]
WORDINGS = [
    r"We currently do not support distribution strategy with a `Sequential` model",
    r"experimental_connect_to_cluster` can only be called in eager mode",
    r"__iter__\(\) is only supported inside of tf\.function or when eager execution is enabled",
]
RELATED = ["eager_strategy_run"]
