"""Input and output shapes of loop body do not match

Cause: XLA gives each variable of a loop one shape. A tensor that grows by `tf.concat` in every turn, as the output of
a decoder does, has none. `shape_invariants` satisfies TensorFlow's tracing, but not the compiler.

Fix: make room for the longest result before the loop, in a `tf.TensorArray` of that size, and write each turn into it.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"Input and output shapes of loop body do not match"

LENGTH = 3


def by_concat(x):
    def turn(index, values):
        return index + 1, tf.concat([values, [x * index]], 0)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    return tf.while_loop(lambda index, _: index < LENGTH, turn, (1, tf.zeros([1], tf.int32)), shapes)[1]


def by_array(x):
    def turn(index, values):
        return index + 1, values.write(index, x * index)

    values = tf.TensorArray(tf.int32, LENGTH, element_shape=[])
    return tf.while_loop(lambda index, _: index < LENGTH, turn, (0, values))[1].stack()


def broken(rig):
    step = rig.compile(by_concat)
    np.testing.assert_array_equal(step(tf.constant(2)), [0, 2, 4])


def fixed(rig):
    step = rig.compile(by_array)
    np.testing.assert_array_equal(step(tf.constant(2)), [0, 2, 4])


SIGNS = ["may-follow-shape"]
SOURCES = ["https://github.com/tensorflow/tensorflow/issues/56296"]
STAGES = ["compile", "trace"]
WORDINGS = [
    r"Input and output shapes of loop body do not match",
    r"Input shapes of loop body and condition do not match",
    r"enters the loop with shape .{1,100} but has shape .{1,100} after one iteration",
    r"has shape .{1,100} before the loop, but shape .{1,100} after one iteration",
]
RELATED = ["dynamic_tensor_array", "cond_branch_shapes"]
