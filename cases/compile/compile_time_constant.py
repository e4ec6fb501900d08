"""Input to node with op Range must be a compile-time constant

Cause: XLA fixes every shape when it compiles, so whatever decides a shape must be known by then. Here the length of a
`tf.range` depends on the data and on a random draw. Off a TPU, a size that depends on the data alone may pass, at the
price of a new compilation for each value.

Fix: give the tensor its largest size, and mask the part that is not wanted. Do random crops and resizes in `tf.data`.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"Range.{0,20}must be a compile-time constant"

LONGEST = 8


def drawn_length(lengths):
    return tf.cast(tf.reduce_max(lengths) + tf.random.uniform([], 0, 0.5), tf.int32)


def with_range(lengths):
    return tf.reduce_sum(tf.range(drawn_length(lengths)))


def with_mask(lengths):
    positions = tf.range(LONGEST)
    return tf.reduce_sum(tf.where(positions < drawn_length(lengths), positions, 0))


def broken(rig):
    step = rig.compile(with_range)
    assert int(step(tf.constant([2.0, 5.0]))) == 10


def fixed(rig):
    step = rig.compile(with_mask)
    assert int(step(tf.constant([2.0, 5.0]))) == 10


SOURCES = [
    "https://github.com/keras-team/keras/issues/15655",
    "https://www.tensorflow.org/xla/known_issues",
]
STAGES = ["compile"]
WORDINGS = [
    r"must be a compile-time constant",
    r"XLA compilation requires that operator arguments that represent shapes or dimensions be evaluated to concrete",
    r"(?#common)(Error|while) evaluating .{0,80}as a compile-time constant",
    r"This error means that a shape or dimension argument could not be evaluated at compile time",
    r"XLA can't deduce compile time constant",
    r"(?#common)must (be a compile time constant|have compile-time constant inputs)",
    r"Reading input as constant from a dynamic tensor is not yet supported",
]
RELATED = ["dynamic_dimension", "tensor_list_size"]
