"""tf.train.Checkpoint.restore gives no error, but the weights are not restored

Cause: `restore` fills what it can match, and keeps the rest for variables that may be made later, so matching nothing
is no error. Three slips restore nothing: an attribute with another name than when it was saved, the `.index` file in
place of the prefix, and `None`, which `latest_checkpoint` returns for a folder without checkpoints. At most a warning
about unused values follows, when the program ends.

Fix: call `assert_existing_objects_matched()` on what `restore` returns, once the model is built. It raises for each
of the three, and you can then correct the name or the path. `expect_partial()` only hides the warning.

Tell apart: warnings that name only `optimizer` values are harmless when you restore a model just to predict.
"""

import numpy as np
import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got \[0, 0, 0\]"


def save():
    prefix = tf.train.Checkpoint(bias=tf.Variable(7.0)).save("model/ckpt")
    slips = [("offset", prefix), ("bias", prefix + ".index"), ("bias", tf.train.latest_checkpoint("elsewhere"))]
    return prefix, slips


def restore(name, path):
    variable = tf.Variable(0.0)
    return variable, tf.train.Checkpoint(**{name: variable}).restore(path)


def broken(rig):
    _, slips = save()
    restored = []
    for name, path in slips:
        variable, _ = restore(name, path)
        restored.append(variable.numpy())
    rig.compare(restored, [7.0, 7.0, 7.0])


def fixed(rig):
    prefix, slips = save()
    restored = []
    for name, path in slips:
        variable, status = restore(name, path)
        np.testing.assert_raises(AssertionError, status.assert_existing_objects_matched)  # each slip is now an error
        variable, status = restore("bias", prefix)
        status.assert_existing_objects_matched()
        restored.append(variable.numpy())
    rig.compare(restored, [7.0, 7.0, 7.0])


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/27937",
    "https://github.com/tensorflow/models/issues/8399",
    "https://github.com/tensorflow/tensorflow/issues/43554",
]
STAGES = ["save"]
WORDINGS = [
    r"Python objects (that )?were not bound to checkpointed values",
    r"No checkpoint specified \(save_path=None\); nothing is being restored",
    r"(?#hint)Value in checkpoint could not be found in the restored object",
    r"(?#hint)Unresolved object in checkpoint",
    r"(?#hint)tf\.train\.Checkpoint is being deleted with unrestored values",
    r"(?#hint)but not all checkpointed values were used",
]
