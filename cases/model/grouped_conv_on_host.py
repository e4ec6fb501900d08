"""UnimplementedError: the conv implementation does not support grouped convolutions on the CPU

Cause: the CPU's kernels lack grouped convolutions: in old releases altogether, and later only their gradients. A TPU
has them, but a model that is called outside `strategy.run`, to build it or to predict, runs on the host.

Fix: call the model only inside a compiled step, or convolve each group alone and join the results.

Tell apart: if you asked for no groups, the input has more channels than the layer was built for, such as RGB images
in a model for grey ones. TensorFlow takes that for a grouped convolution.
"""

import numpy as np
import tensorflow as tf

RAISES = ["UnimplementedError", "InvalidArgumentError"]
MATCH = r"grouped convolutions"


def convolve(images, kernel):
    return tf.nn.conv2d(images, kernel, strides=1, padding="VALID")


def convolve_each_group(images, kernel):
    return tf.concat(list(map(convolve, tf.split(images, 2, axis=-1), tf.split(kernel, 2, axis=-1))), axis=-1)


def kernel_gradient(layer):
    images, kernel = tf.reshape([1.0, 2.0, 3.0, 4.0], [1, 1, 1, 4]), tf.ones([1, 1, 2, 2])  # two groups
    with tf.device("/CPU:0"), tf.GradientTape() as tape:
        tape.watch(kernel)
        return tape.gradient(layer(images, kernel), kernel)[0, 0]


def broken(rig):
    np.testing.assert_array_equal(kernel_gradient(convolve), [[1, 3], [2, 4]])


def fixed(rig):
    np.testing.assert_array_equal(kernel_gradient(convolve_each_group), [[1, 3], [2, 4]])


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/29005",
    "https://github.com/tensorflow/tensorflow/issues/53631",
    "https://github.com/tensorflow/tensorflow/issues/51825",
]
STAGES = ["run"]
WORDINGS = [
    r"(Fused|Generic) conv implementation does not support grouped convolutions",
    r"op currently does not support grouped convolutions on the CPU",
    r"Gradients for grouped convolutions are not supported on CPU",
    r"A grouped convolution was attempted to be run",
]
