"""NotImplementedError: TPUStrategy.run(fn, ...) does not support pure eager execution

Cause: a TPU runs only compiled graphs. Other strategies run a plain Python step op by op, so the same loop works on
a CPU or GPU. `run_eagerly=True` in Keras, and `tf.config.run_functions_eagerly(True)`, lead here too.

Fix: call `strategy.run` inside a `tf.function`, or hand it one. Debug eagerly on the CPU.
"""

import tensorflow as tf

NEEDS = ["tensorflow>=2.2"]  # `run` has another name before it
RAISES = ["NotImplementedError"]
MATCH = r"TPUStrategy\.run\(fn, \.\.\.\) does not support pure eager execution"


def step(x):
    return 2 * x


def broken(rig):
    strategy = rig.strategy()
    results = strategy.run(step, args=(tf.constant(21.0),))
    assert float(strategy.experimental_local_results(results)[0]) == 42


def fixed(rig):
    strategy = rig.strategy()
    results = strategy.run(tf.function(step), args=(tf.constant(21.0),))
    assert float(strategy.experimental_local_results(results)[0]) == 42


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/41074",
    "https://github.com/tensorflow/tensorflow/issues/42603",
]
STAGES = ["trace"]
WORDINGS = [
    r"does not support pure eager execution",
    r"make sure the function passed into `strategy\.(experimental_run_v2|run)` is a `tf\.function`",
    r"Eager mode not supported in TPUStrategy",
]
