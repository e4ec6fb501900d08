"""tf.train.latest_checkpoint returns an older checkpoint after a restart

Cause: `latest_checkpoint` looks at neither numbers nor dates. It reads the text file `checkpoint`, which names
whatever was saved last. A job that restarts, as a preempted one does, and saves before it restores, counts from one
again: it overwrites `ckpt-1` with untrained weights, and makes that the latest.

Fix: name the right prefix yourself, or point the file back at it with `update_checkpoint_state`. To prevent it,
restore before the first save: that brings back the counter too.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected 300, got 0"


def start_job():
    return tf.train.Checkpoint(step=tf.Variable(0))


def train_then_restart(folder):
    job = start_job()
    for _ in range(3):
        job.step.assign_add(100)
        job.save(folder + "/ckpt")
    start_job().save(folder + "/ckpt")


def latest_step(folder):
    job = start_job()
    job.restore(tf.train.latest_checkpoint(folder)).assert_consumed()
    return job.step.numpy()


def broken(rig):
    folder = str(rig.tmp)
    train_then_restart(folder)
    rig.compare(latest_step(folder), 300)


def fixed(rig):
    folder = str(rig.tmp)
    train_then_restart(folder)
    tf.compat.v1.train.update_checkpoint_state(folder, folder + "/ckpt-3")
    rig.compare(latest_step(folder), 300)


SOURCES = [
    "https://www.tensorflow.org/api_docs/python/tf/train/latest_checkpoint",
    "https://github.com/tensorflow/tensorflow/issues/34234",
]
RELATED = ["checkpoint_deleted_while_read", "checkpoint_silent_restore"]
