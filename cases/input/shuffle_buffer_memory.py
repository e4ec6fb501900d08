"""Filling up shuffle buffer, then memory runs out or training hangs

Cause: `shuffle(n)` holds n elements as they are at that point of the pipeline. After decoding, 2048 images of 512 x
512 x 3 floats take 6.4 GB of the host's memory. The images here are 128 x 128, and take 400 MB.

Fix: shuffle the encoded records or the file names, and decode afterwards. The order is just as random.

Unconfirmed: reported Kaggle runs hung for nine hours after `Shuffle buffer filled`. The memory is proven, but not
that it caused those hangs: see frozen_worker_hang.

Tell apart: these log lines only say that filling took more than ten seconds. They are harmless if training goes on.
"""

import tensorflow as tf

SYMPTOM = "memory"
MEMORY_LIMIT_MB = 200


def records():
    return tf.data.Dataset.from_tensors(tf.image.encode_png(tf.fill([128, 128, 3], tf.cast(255, tf.uint8)))).repeat()


def decode(record):
    return tf.cast(tf.image.decode_png(record), tf.float32) / 255


def broken(rig):
    images = records().map(decode).shuffle(2048)
    assert float(tf.reduce_mean(next(iter(images.batch(8))))) == 1.0


def fixed(rig):
    images = records().shuffle(2048).map(decode)
    assert float(tf.reduce_mean(next(iter(images.batch(8))))) == 1.0


SIGNS = ["large-shuffle"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/32376",
    "https://github.com/jkjung-avt/hand-detection-tutorial/issues/28",
]
STAGES = ["input"]
WORDINGS = [
    r"(?#hint)Filling up shuffle buffer",
    r"(?#hint)Shuffle buffer filled",
    r"(Filling up shuffle buffer|Shuffle buffer filled).{0,200}\b[Kk]illed\b",
]
