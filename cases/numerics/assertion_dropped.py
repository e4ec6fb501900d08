"""tf.debugging.check_numerics lets NaN through in a compiled step, and the weights become NaN

Cause: a compiled step cannot raise, so XLA drops `check_numerics` and every `tf.debugging.assert_*`. A guard that stops
a bad batch in eager mode does nothing on a TPU.

Fix: return a flag from the step, such as `tf.math.is_finite` of the gradient, and act on it outside.

Unconfirmed: the reports are of `jit_compile=True` off a TPU, and the step here is executed by XLA on a CPU.

Tell apart: there is no error. If the compilation fails on a debugging op, see check_numerics_enabled.
"""

import contextlib

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got nan"

GRADIENTS = [1.0, float("nan"), 1.0]  # the second batch is bad, and is to be left out


def broken(rig):
    step = rig.compile(lambda weight, gradient: weight - tf.debugging.check_numerics(gradient, "gradient"))
    weight = tf.constant(5.0)
    for gradient in GRADIENTS:
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            weight = step(weight, tf.constant(gradient))
    rig.compare(weight, 3.0)


def fixed(rig):
    step = rig.compile(lambda weight, gradient: (weight - gradient, tf.math.is_finite(gradient)))
    weight = tf.constant(5.0)
    for gradient in GRADIENTS:
        updated, finite = step(weight, tf.constant(gradient))
        weight = updated if finite else weight
    rig.compare(weight, 3.0)


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/117319",
    "https://github.com/tensorflow/tensorflow/issues/118075",
]
RELATED = ["nan_weights", "gather_out_of_range"]
