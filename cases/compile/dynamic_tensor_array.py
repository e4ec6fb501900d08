"""A TensorArray with dynamic_size=True loses what is written to it under XLA

Cause: XLA gives a `TensorArray` the size that it starts with, and it cannot grow. A write past the end raises no
error: it lands on the last element, so the result is short and wrong. Old versions, 2.9 among them, refuse to compile
it instead, and name `TensorListResize`.

Fix: create the array with its final size, or with an upper bound.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected \[0, 2, 4\], got \[4\]"


def multiples(x, **size):
    values = tf.TensorArray(tf.float32, element_shape=[], **size)
    for index in tf.range(3):
        values = values.write(index, x * tf.cast(index, tf.float32))
    return values.stack()


def broken(rig):
    step = rig.compile(lambda x: multiples(x, size=1, dynamic_size=True))
    rig.compare(step(tf.constant(2.0)), [0.0, 2.0, 4.0])


def fixed(rig):
    step = rig.compile(lambda x: multiples(x, size=3))
    rig.compare(step(tf.constant(2.0)), [0.0, 2.0, 4.0])


SOURCES = [
    "https://www.tensorflow.org/xla/known_issues",
    "https://github.com/tensorflow/tensorflow/issues/127528",
]
STAGES = ["compile"]
WORDINGS = [
    r"TensorArrays with dynamic size are not supported by XLA",
    r"No registered 'TensorListResize' OpKernel for '?XLA_[CGT]PU_JIT",
]
RELATED = ["unsupported_op"]
