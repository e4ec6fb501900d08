"""No registered 'StringFormat' OpKernel, for tf.print in a compiled step

Cause: `tf.print` formats a string and writes it, and a TPU can do neither. One that was left in a layer or a loss
after debugging fails the whole compilation.

Fix: return the value from the step, and print it outside.

Tell apart: the op is `StringFormat` or `PrintV2`. For any other, see unsupported_op.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"No registered '(StringFormat|PrintV2)' OpKernel for '?XLA_[CGT]PU_JIT"


def loss(errors):
    return tf.reduce_mean(errors**2)


def printed(value):
    tf.print("loss:", value)
    return value


def broken(rig):
    step = rig.compile(lambda errors: printed(loss(errors)))
    assert float(step(tf.constant([1.0, 3.0]))) == 5


def fixed(rig):
    step = rig.compile(loss)
    assert printed(float(step(tf.constant([1.0, 3.0])))) == 5


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/52944",
    "https://github.com/tensorflow/tensorflow/issues/100517",
]
STAGES = ["compile"]
WORDINGS = [r"(?#fallback)No registered '(StringFormat|PrintV2)' OpKernel for '?XLA_[CGT]PU_JIT"]
RELATED = ["unsupported_op"]
