"""ValueError: 'cluster_<lambda>/pivot' is not a valid root scope name

Cause: `TPUStrategy` names a step's ops after the `tf.function` in which `strategy.run` is called. A lambda's name has
angle brackets, which an op's name may not. Other strategies do not use the name.

Fix: call `strategy.run` in a function that is defined with `def`. The step that you hand it may still be a lambda.

Unconfirmed: no user's report of this was found. The source is the code that makes the name.
"""

import tensorflow as tf

NEEDS = ["any-tpu"]
RAISES = ["ValueError"]
MATCH = r"'cluster_<lambda>/pivot' is not a valid (root )?scope name"


def double(x):
    return 2 * x


def broken(rig):
    strategy = rig.strategy()
    step = tf.function(lambda x: strategy.run(double, args=(x,)))
    assert float(strategy.experimental_local_results(step(tf.constant(21.0)))[0]) == 42


def fixed(rig):
    strategy = rig.strategy()

    @tf.function
    def step(x):
        return strategy.run(double, args=(x,))

    assert float(strategy.experimental_local_results(step(tf.constant(21.0)))[0]) == 42


SOURCES = [
    "https://github.com/tensorflow/tensorflow/blob/bff4d71358240ea68845c58a937cbef402ef02b4/"
    "tensorflow/python/tpu/tpu.py"
]
STAGES = ["trace"]
