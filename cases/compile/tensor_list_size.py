"""XLA compilation requires a fixed tensor list size. Set the max number of elements

Cause: the gradient of a loop needs the values of every iteration, and XLA must reserve their memory when it compiles.
A `tf.while_loop`, or a Python `while` in a `tf.function`, does not say how many iterations there can be.

Fix: pass `maximum_iterations` to `tf.while_loop`. In a Python loop, call
`tf.autograph.experimental.set_loop_options(maximum_iterations=...)`. The loop stops at that bound, so make it enough.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"XLA compilation requires a fixed tensor list size"


def gradient(x, **bound):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.while_loop(lambda y: y < 10, lambda y: [y * x], [x], **bound)
    return tape.gradient(y, x)


def broken(rig):
    step = rig.compile(lambda x: gradient(x))
    np.testing.assert_allclose(step(tf.constant(2.0)), 32.0, rtol=1e-5)


def fixed(rig):
    step = rig.compile(lambda x: gradient(x, maximum_iterations=8))
    np.testing.assert_allclose(step(tf.constant(2.0)), 32.0, rtol=1e-5)


SOURCES = ["https://www.tensorflow.org/xla/known_issues"]
STAGES = ["compile"]
WORDINGS = [
    r"XLA compilation requires a fixed tensor list size",
    r"Cannot create a gradient accumulator for tensor .{1,300} inside XLA while.loop",
    r"XLA compilation requires a fixed stack size upper bound",
]
RELATED = ["dynamic_tensor_array"]
