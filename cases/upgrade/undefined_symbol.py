"""undefined symbol, when a compiled extension or a library of custom ops is loaded

Cause: a compiled extension, such as tensorflow-addons or tensorflow-text, works only with the release of the framework
that it was built against. An install or a new notebook image changed one of the two.

Fix: install the pair that belongs together. tensorflow-text has the same minor version as TensorFlow, and
tensorflow-addons ended with TensorFlow 2.15. Where no pair exists, use the framework's own ops, which a TPU can also
compile.

Cause in PyTorch/XLA: a compiled extension, such as `torch_xla`'s own `_XLAC`, works only with the release of torch that
it was built against. An install or a new notebook image changed one of the two.

Fix in PyTorch/XLA: install both in one command, with the same version: `pip install torch==VERSION
"torch_xla[tpu]==VERSION"`. Name torchvision in that command too, so that it cannot replace torch later. Then restart.
"""

import importlib.util
import os

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow-addons"]
RAISES = ["NotFoundError"]
MATCH = r"_distort_image_ops\.so: undefined symbol"

IMAGE = [[[0.2, 0.4, 0.6]]]
GREY = [[[0.363] * 3]]


def broken(rig):
    addons = os.path.dirname(importlib.util.find_spec("tensorflow_addons").origin)
    ops = tf.load_op_library(os.path.join(addons, "custom_ops/image/_distort_image_ops.so"))
    grey = ops.addons_adjust_hsv_in_yiq(IMAGE, delta_h=0.0, scale_s=0.0, scale_v=1.0)
    np.testing.assert_allclose(grey, GREY, atol=1e-3)


def fixed(rig):
    grey = tf.image.yiq_to_rgb(tf.image.rgb_to_yiq(IMAGE) * [1.0, 0.0, 0.0])
    np.testing.assert_allclose(grey, GREY, atol=1e-3)


SOURCES = [
    "https://github.com/google/automl/issues/480",
    "https://github.com/pytorch/xla/issues/2259",
    "https://github.com/pytorch/xla/issues/3215",
]
STAGES = ["install"]
WORDINGS = [
    r"(tensorflow|_XLAC|torch_xla|libtpu|lingvo|custom_ops|tf_sentencepiece)\S{0,200}\.so[.\d]{0,9}: undefined symbol",
    r"undefined symbol: _Z\w{0,12}(tensorflow|3tsl|3xla)",
    r"(?#common, fallback)\.so[.\d]{0,9}: undefined symbol",
    r"(?#hint)You are currently using TensorFlow \S{1,30} and trying to load a custom op",
]
RELATED = ["addons_import"]
