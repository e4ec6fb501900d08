"""DataLossError: Checksum does not match: stored ... vs. calculated on the restored bytes

Cause: the `.index` file holds a checksum for each tensor, and the bytes in the `.data` file no longer fit it. They
were edited in place or damaged on the way, or the two files come from different saves.

Fix: to change a value, restore the checkpoint, assign to the variable, and save. If you edited nothing, copy both
files again, from the same step.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

RAISES = ["DataLossError"]
MATCH = r"Checksum does not match: stored \d+ vs\. calculated on the restored bytes"

OLD, NEW = np.float32([1.5, 2.5]), np.float32([1.5, 9.0])


def save():
    return tf.train.Checkpoint(bias=tf.Variable(OLD)).save("model/ckpt")


def restore(prefix):
    checkpoint = tf.train.Checkpoint(bias=tf.Variable([0.0, 0.0]))
    checkpoint.restore(prefix).assert_consumed()
    return checkpoint


def broken(rig):
    prefix = save()
    data = Path(prefix + ".data-00000-of-00001")
    data.write_bytes(data.read_bytes().replace(OLD.tobytes(), NEW.tobytes()))
    np.testing.assert_array_equal(restore(prefix).bias.numpy(), NEW)


def fixed(rig):
    prefix = save()
    checkpoint = restore(prefix)
    checkpoint.bias.assign(NEW)
    prefix = checkpoint.save("edited/ckpt")
    np.testing.assert_array_equal(restore(prefix).bias.numpy(), NEW)


SOURCES = [
    "https://github.com/imcaspar/gpt2-ml/issues/76",
    "https://github.com/tensorflow/tensorflow/issues/39033",
]
STAGES = ["save"]
WORDINGS = [r"Checksum does not match: stored \d+ vs\. calculated on the restored bytes"]
RELATED = ["checkpoint_data_file", "checkpoint_deleted_while_read"]
