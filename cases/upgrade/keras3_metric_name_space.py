"""ValueError: 'running loss/total/handle' is not a valid scope name

Cause: a metric's name has a space in it. From TensorFlow 2.16, `tf.keras` is Keras 3, which puts that name into the
names of the metric's variables. `TPUStrategy` names an op after each variable that a step uses, and an op's name may
have no space. Nothing makes that op on a CPU, so the script runs there.

Fix: name the metric with letters, digits and underscores.

Unconfirmed: no user's report of this on a TPU was found. The source shows that a name with a space passes eagerly, and
fails in a graph.

Tell apart: the name in the message ends in `/handle`. If it does not, it is a layer's or a model's, which fails on any
device and has the same fix.
"""

import tensorflow as tf

NEEDS = ["any-tpu"]
RAISES = ["ValueError"]
MATCH = r"'running loss/total/handle' is not a valid scope name"


def mean_of_one_step(strategy, name):
    with strategy.scope():
        mean = tf.keras.metrics.Mean(name)

    @tf.function
    def step():
        strategy.run(lambda: mean.update_state(42.0))

    step()
    return float(mean.result())


def broken(rig):
    assert mean_of_one_step(rig.strategy(), "running loss") == 42


def fixed(rig):
    assert mean_of_one_step(rig.strategy(), "running_loss") == 42


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/38754"]
STAGES = ["trace"]
WORDINGS = [r"/handle' is not a valid scope name"]
RELATED = ["lambda_step_name", "keras3_slash_in_name"]
