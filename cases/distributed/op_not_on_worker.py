"""Op type not registered 'SentencepieceOp' in binary running on the TPU worker

Cause: an op from TensorFlow Text, Addons or I/O is in a library that Python loads on import. The remote worker never
runs your imports, so it does not have the op.

Fix: run that op in your own process, under `tf.device("/job:localhost")`, or preprocess the data beforehand. On a TPU
VM there is no remote worker, and importing the package before you load the model is enough.

Tell apart: the op belongs to an add-on package. If it is one of TensorFlow's own, see worker_version_mismatch.
"""

import importlib.util
import os

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow-addons>=0.23", "tensorflow==2.15.*"]  # the pair whose library loads: see undefined_symbol
RAISES = ["NotFoundError"]
MATCH = r"Addons>AdjustHsvInYiq.* in binary running"


def in_grey(image):
    addons = os.path.dirname(importlib.util.find_spec("tensorflow_addons").origin)
    ops = tf.load_op_library(os.path.join(addons, "custom_ops/image/_distort_image_ops.so"))
    return ops.addons_adjust_hsv_in_yiq(image, delta_h=0.0, scale_s=0.0, scale_v=1.0).numpy()


def broken(rig):
    rig.start_worker().connect()
    grey = in_grey([[[0.2, 0.4, 0.6]]])
    np.testing.assert_allclose(grey, [[[0.363] * 3]], atol=1e-3)


def fixed(rig):
    rig.start_worker().connect()
    with tf.device("/job:localhost"):
        grey = in_grey([[[0.2, 0.4, 0.6]]])
    np.testing.assert_allclose(grey, [[[0.363] * 3]], atol=1e-3)


SOURCES = ["https://github.com/google-research/text-to-text-transfer-transformer/issues/965"]
WORDINGS = [
    r"Op type not registered '(Sentencepiece|Addons>|IO>|TFText>|Tf\w|CaseFold|Normalize\w{0,9}UTF8|RegexSplit"
    r"|Wordpiece|Whitespace|UnicodeScript|FastBert|SimpleML|Nccl|Horovod)[\w>]{0,60}'( in binary running)?",
    r"'(Sentencepiece|Addons>|IO>|TFText>|CaseFold|RegexSplit|Wordpiece|Whitespace|FastBert)\w{0,60}'"
    r" is neither a type of a primitive operation nor a name of a function registered in binary running on",
    r"(?#fallback)Op type not registered '(?!XRT)[\w>]{1,80}' in binary",
]
RELATED = ["worker_version_mismatch", "undefined_symbol"]
