"""The evaluation job cannot find a checkpoint that was there a moment ago

Cause: the trainer deletes all but the last `max_to_keep` checkpoints each time that it saves. An evaluator that takes
the latest path, and is slow to read it, finds the files gone. A fast trainer, as on a TPU, makes that likelier.

Fix: keep enough checkpoints to outlast an evaluation (`keep_checkpoint_max` for an Estimator). An evaluator that may
still fall behind should catch `NotFoundError`, and ask for the latest path again.

Unconfirmed: the report has `file is too short to be an sstable` and `Checksum does not match`, and a maintainer
suspects this race. Deleting before the read begins gives only the message shown here.

Tell apart: it comes and goes, and the folder holds later steps than the one in the message. If it happens every time,
see checkpoint_missing_files.
"""

import tensorflow as tf

RAISES = ["NotFoundError"]
MATCH = r"(Failed to find any matching files for|Could not find checkpoint or SavedModel at) model/ckpt-1"


def evaluate_while_training(max_to_keep):
    step = tf.Variable(100)
    trainer = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), "model", max_to_keep)
    trainer.save()
    path = tf.train.latest_checkpoint("model")  # the evaluator chooses,
    step.assign_add(100)
    trainer.save()  # the trainer moves on,
    evaluator = tf.train.Checkpoint(step=tf.Variable(0))
    evaluator.restore(path)  # and only then does the evaluator read
    return evaluator.step.numpy()


def broken(rig):
    assert evaluate_while_training(max_to_keep=1) == 100


def fixed(rig):
    assert evaluate_while_training(max_to_keep=5) == 100


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/39033"]
STAGES = ["save"]
WORDINGS = [
    r"(?#fallback)Failed to find any matching files for \S{0,300}ckpt-\d+",
]
