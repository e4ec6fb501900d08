"""Detected unsupported operations: No registered 'FakeParam' OpKernel, dtype=DT_VARIANT

Cause: one branch of a `tf.cond` holds a loop, and you take its gradient. The loop keeps its intermediate values in
lists (variant tensors). Both branches must return the same things, so TensorFlow pads the other one with `FakeParam`
ops, and XLA has no such kernel for variants. The forward pass alone compiles.

Fix: take the loop out of the `tf.cond`: compute both sides and choose with `tf.where`. A Python `if` on a static
shape also works, as does unrolling the loop. Keep the side that is not chosen finite, or its gradient is NaN.

Held up: the report points at a conditional in the loss. That alone, with a loop inside, gives the message.

Unconfirmed: the report's fix, `tf.config.set_soft_device_placement(True)`, changes nothing off a TPU, and
TensorFlow's TPU bridge leaves this op in the TPU's program either way. It has not been tried on hardware.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"No registered 'FakeParam' OpKernel.*DT_VARIANT"


def fifth_power(x):
    return tf.while_loop(lambda i, y: i < 4, lambda i, y: (i + 1, y * x), (0, x), maximum_iterations=4)[1]


def with_cond(x):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: fifth_power(x), lambda: -x)


def with_where(x):
    return tf.where(tf.reduce_sum(x) > 0, fifth_power(x), -x)


def gradient_of(function):
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(function(x))
        return tape.gradient(loss, x)

    return gradient


def broken(rig):
    gradient = rig.compile(gradient_of(with_cond))
    np.testing.assert_allclose(gradient(tf.constant([1.0, 2.0])), [5.0, 80.0], rtol=1e-5)
    np.testing.assert_allclose(gradient(tf.constant([1.0, -2.0])), [-1.0, -1.0], rtol=1e-5)


def fixed(rig):
    gradient = rig.compile(gradient_of(with_where))
    np.testing.assert_allclose(gradient(tf.constant([1.0, 2.0])), [5.0, 80.0], rtol=1e-5)
    np.testing.assert_allclose(gradient(tf.constant([1.0, -2.0])), [-1.0, -1.0], rtol=1e-5)


SOURCES = ["https://github.com/tensorflow/tpu/issues/869"]
STAGES = ["compile"]
WORDINGS = [r"No registered 'FakeParam' OpKernel", r"XLA_[CGT]PU_JIT: FakeParam"]
RELATED = ["fake_param_addons_crf", "unsupported_op", "tensor_list_size"]
