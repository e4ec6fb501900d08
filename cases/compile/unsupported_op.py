"""Detected unsupported operations when trying to compile graph: No registered OpKernel for XLA_TPU_JIT

Cause: a TPU compiles the whole step with XLA, and one op in it has no XLA kernel. Here it is the image warp behind
`RandomRotation`, `RandomZoom` and `RandomTranslation`. String ops, summaries, `py_function` and many image ops fail
in the same way. The message names the op.

Fix: move the op out of the step. Augmentation and parsing belong in `tf.data`, which runs on the host. Otherwise
rewrite it with ops that compile, or see outside_compilation. `tpucases check` lists every such op in a model.
"""

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow>=2.4"]  # 2.1 has no such op
RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"No registered 'ImageProjectiveTransformV3' OpKernel for '?XLA_[CGT]PU_JIT"

IMAGES = np.arange(4, dtype="float32").reshape(1, 2, 2, 1)


def turn(images):
    half_turn = [[-1.0, 0.0, 1.0, 0.0, -1.0, 1.0, 0.0, 0.0]]
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images, transforms=half_turn, output_shape=[2, 2], fill_value=0.0, interpolation="NEAREST"
    )


def model(images):
    return 2 * tf.reshape(images, [-1])


def broken(rig):
    step = rig.compile(lambda images: model(turn(images)))
    batches = tf.data.Dataset.from_tensors(IMAGES)
    np.testing.assert_array_equal(step(next(iter(batches))), [6, 4, 2, 0])


def fixed(rig):
    step = rig.compile(model)
    batches = tf.data.Dataset.from_tensors(IMAGES).map(turn)
    np.testing.assert_array_equal(step(next(iter(batches))), [6, 4, 2, 0])


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/55194",
    "https://github.com/tensorflow/tpu/issues/890",
    "https://github.com/tensorflow/tensorflow/issues/57575",
]
STAGES = ["compile"]
WORDINGS = [
    r"No registered '(?!FakeParam')\w+' OpKernel for '?XLA_[CGT]PU_JIT",
    r"(?#fallback)Detected unsupported operations when trying to compile graph(?!.{0,300}JIT: FakeParam)",
    r"(?#fallback)Function invoked by the following node is not compilable",
    r"(?#hint)Operation of type \w{1,80} \(\S{1,300}\) is not supported on the TPU",
    r"(?#fallback)(failed to legalize operation 'tf\.\w{1,60}'|The following operations cannot be legalized)",
    r"(?#fallback)Operation of type \w{1,80} \(\S{1,300}\) is not supported on the TPU for inference",
    r"Resize\w{1,24} with (align_corners=False|half_pixel_centers=True) is not yet implemented",
    r"XLA does not support \w{1,20}( ops)? with explicit padding",
]
RELATED = ["outside_compilation", "unsupported_dtype"]
