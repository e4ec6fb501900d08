"""Input 'y' of 'Mul' Op has type float32 that does not match type bfloat16 of argument 'x'

Cause: under the `mixed_bfloat16` policy, which TPUs are usually trained with, every layer returns bfloat16.
TensorFlow's ops do not convert between types, so a loss of your own fails where that output meets float32 labels.

Fix: give the last layer `dtype="float32"`, or cast its output to float32. Do not cast the labels down instead:
bfloat16 keeps only two or three digits, and the loss would be computed with those.
"""

import numpy as np
import tensorflow as tf

RAISES = ["TypeError"]
MATCH = r"Input 'y' of 'Mul' Op has type float32 that does not match type bfloat16"


def use_bfloat16():
    precision = tf.keras.mixed_precision
    set_policy = getattr(precision, "set_global_policy", None) or precision.experimental.set_policy  # before 2.4
    set_policy("mixed_bfloat16")


def overlap(rig, last_layer):
    hidden_layer = tf.keras.layers.Flatten()
    step = rig.compile(lambda images, masks: tf.reduce_sum(last_layer(hidden_layer(images)) * masks))
    return step(tf.constant([[[0.5], [2.0]]]), tf.constant([[1.001, 0.0]]))


def broken(rig):
    use_bfloat16()
    last_layer = tf.keras.layers.Activation("linear")
    np.testing.assert_allclose(overlap(rig, last_layer), 0.5005, rtol=1e-5)


def fixed(rig):
    use_bfloat16()
    last_layer = tf.keras.layers.Activation("linear", dtype="float32")
    np.testing.assert_allclose(overlap(rig, last_layer), 0.5005, rtol=1e-5)


SOURCES = [
    "https://github.com/tensorflow/tensor2tensor/issues/1249",
    "https://github.com/3D-MRI-Tissue-Segmentation/knee-segmentation/issues/60",
    "https://github.com/huggingface/transformers/pull/12332",
]
STAGES = ["trace"]
WORDINGS = [
    r"Op has type float32 that does not match type bfloat16",
    r"Op has type bfloat16 that does not match type float32",
    r"was expected to be a (bfloat16 tensor but is a float|float tensor but is a bfloat16) tensor",
    r"Tensor conversion requested dtype bfloat16 for Tensor with dtype float32",
    r"Tensor conversion requested dtype float32 for Tensor with dtype bfloat16",
    r"Op have types \[(float32, ){1,20}bfloat16|Op have types \[(bfloat16, ){1,20}float32",
    r"must have the same dtype, got tf\.(bfloat16 != tf\.float32|float32 != tf\.bfloat16)",
    r"has dtype (bfloat16 in the \w{1,8} branch, but dtype float32|float32 in the \w{1,8} branch, but dtype bfloat16)",
]
