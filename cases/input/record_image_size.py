"""Input to reshape is a tensor with 110592 values, but the requested shape has 150528, from the iterator

Cause: a TPU needs fixed shapes, so the input pipeline reshapes each decoded image to the size that it expects, and the
records hold another size. 110592 is 192 x 192 x 3, and 150528 is 224 x 224 x 3. A reshape only states a size: it does
not resize.

Fix: read the records that have the size that you want, or call `tf.image.resize` on each decoded image, which also
gives it a fixed shape. If one count is 2, 4 or 8 times the other after `tf.io.decode_raw`, decode with the type that
the bytes were written in.

Unconfirmed: the reports do not come from a TPU. The input pipeline runs on the host's CPU there too.

Tell apart: the error names `IteratorGetNext` or the dataset's `map`, it comes from reading the dataset with no model,
and the counts are those of one image. If the reshape is in the step or the model, see reshape_mismatch for the first
batch, and partial_batch for the last.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError"]
MATCH = r"Input to reshape is a tensor with 110592 values, but the requested shape has 150528"


def write_records():
    with tf.io.TFRecordWriter("train.tfrec") as writer:
        writer.write(tf.image.encode_jpeg(np.full([192, 192, 3], 128, "uint8")).numpy())
    return "train.tfrec"


def decode(record):
    return tf.cast(tf.image.decode_jpeg(record, channels=3), tf.float32)


def broken(rig):
    images = tf.data.TFRecordDataset(write_records()).map(decode)
    images = images.map(lambda image: tf.reshape(image, [224, 224, 3]))
    np.testing.assert_allclose(next(iter(images)), np.full([224, 224, 3], 128))


def fixed(rig):
    images = tf.data.TFRecordDataset(write_records()).map(decode)
    images = images.map(lambda image: tf.image.resize(image, [224, 224]))
    np.testing.assert_allclose(next(iter(images)), np.full([224, 224, 3], 128))


SIGNS = ["may-follow-shape"]
SOURCES = [
    "https://github.com/MaybeShewill-CV/bisenetv2-tensorflow/issues/12",
    "https://github.com/tensorflow/tensorflow/issues/19856",
    "https://github.com/zhengyang-wang/3D-Unet--Tensorflow/issues/6",
]
STAGES = ["input"]
WORDINGS = [
    # Unless the reshape is in a compiled step, or in a layer.
    r"(?#images)(?<!failure: )Input to reshape is a tensor with (\d+) values, but the requested shape has (\d+)"
    r"(?!\d|\s+\[\[\S{0,7} ?\w+/\S{1,200}(?<!IteratorGetNext)[\]}](?!.{0,100}\[\[\S{0,60}IteratorGetNext\w{0,20}\]))",
    # The iterator is named right after the reshape's node. Named later, it may only be the model's input.
    r"Input to reshape is a tensor with \d+ values, but the requested shape has \d+\s+\[\[[^\n]{1,300}\]\]\s+"
    r"\[(\[([Nn]ode:? |\{\{node )?|Op:)[\w/]{0,80}IteratorGetNext(?!\w{0,20}/_)",
    r"Input to reshape is a tensor with \d+ values, but the requested shape has \d+.{0,200}\]\(Decode(Jpeg|Png|Raw)",
    r"(__wrapped__IteratorGetNext\S{1,200}|Error in user-defined function passed to [^\n]{1,300}"
    r"|failed at iterator_ops\.cc:[^\n]{1,40}) Input to reshape is a tensor with \d+ values, but the requested shape",
    # Newer releases log the message once without the iterator, a traceback before they raise it.
    r"aborting with status: INVALID_ARGUMENT: Input to reshape is a tensor with \d+ values, but the requested shape"
    r".{0,5000}__wrapped__IteratorGetNext\S{1,200} Input to reshape",
]
RELATED = ["partial_batch", "reshape_mismatch", "example_mismatch"]
