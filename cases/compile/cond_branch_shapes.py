"""Output shapes of then and else branches do not match

Cause: XLA gives each value one shape, so both branches of a `tf.cond` must return the same one. AutoGraph turns an
`if` on a tensor into a `tf.cond`. Without XLA the shape may depend on the branch, so the code runs on a CPU or GPU.

Fix: reshape or pad one branch's result to the other's shape. If the condition is known before the step, make it a
Python value.

Tell apart: TensorFlow 2.9 aborts on this program, with a failed check in place of the error.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]
MATCH = r"Output shapes of then and else branches do not match|left_branch_shape.* != right_branch_shape"


def broken(rig):
    step = rig.compile(lambda x: tf.cond(tf.reduce_sum(x) < 0, lambda: x, lambda: 2 * x[None]))
    np.testing.assert_array_equal(step(tf.constant([1.0, 2.0])), [[2, 4]])


def fixed(rig):
    step = rig.compile(lambda x: tf.cond(tf.reduce_sum(x) < 0, lambda: x[None], lambda: 2 * x[None]))
    np.testing.assert_array_equal(step(tf.constant([1.0, 2.0])), [[2, 4]])


SIGNS = ["may-follow-shape"]
SOURCES = ["https://github.com/tensorflow/tensorflow/issues/48332"]
STAGES = ["compile"]
WORDINGS = [
    r"(Output|Input) shapes of then and else branches do not match",
    r"(Output|Input) shapes of (0|\d+) and \d+ branches do not match",
    r"Mismatch in resource of then and else branch",
    r"(?#common)(true_computation and false_computation|result of branch 0 computation and branch \d+ computation)"
    r" must",
    r"(?#common)'tf\.If(Region)?' op .{0,100}(then|else)[_ ]branch.{0,200}incompatible",
    r"left_branch_shape\.\w{1,20}\(\) != right_branch_shape",
]
