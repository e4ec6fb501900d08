"""Support for TensorList crossing the XLA/TF boundary is not implemented

Cause: a loop, such as an RNN's, keeps its intermediate values in lists for the gradient. If only the forward pass is
compiled and the tape is outside it, those lists would have to leave XLA, which cannot hand them over. On a TPU the
same mistake is a tape around `strategy.run`, and TensorFlow stops sooner: nothing that leaves a TPU has a gradient.

Fix: compile the whole step, with the `GradientTape` inside it.
"""

import numpy as np
import tensorflow as tf

WITH_COMPILER = False  # the tape outside the compiled function needs its results
RAISES = ["UnimplementedError", "LookupError"]  # under `jit_compile`, and on a TPU
MATCH = r"Support for TensorList crossing the XLA/TF boundary is not implemented|\(op type: TPUReplicatedOutput\)"


def cube(x):
    return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), (0, x), maximum_iterations=2)[1]


def gradient_of(function):
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return gradient


def broken(rig):
    gradient = gradient_of(rig.compile(cube))
    np.testing.assert_allclose(gradient(tf.constant([1.0, 2.0])), [3.0, 12.0], rtol=1e-5)


def fixed(rig):
    gradient = rig.compile(gradient_of(cube))
    np.testing.assert_allclose(gradient(tf.constant([1.0, 2.0])), [3.0, 12.0], rtol=1e-5)


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/39162",
    "https://www.tensorflow.org/xla/known_issues",
]
STAGES = ["compile", "trace"]
WORDINGS = [
    r"Support for TensorList crossing the XLA/TF boundary is not implemented",
    r"(No gradient defined for|gradient registry has no entry for).{0,200}TPUReplicatedOutput",
]
RELATED = ["tensor_list_size"]
