"""Unable to find a context_id, or the context was GC'd, after the notebook sat idle or was suspended

Cause: the worker keeps your variables only while your program sends it keep-alive calls. When they stop for long
enough (ten minutes by default, two seconds here), as when a machine sleeps or loses its network, the worker drops the
context and everything in it. The worker itself never restarted.

Fix: connect again, make the model and its variables anew, and restore them from a checkpoint. Drop the old variables
first: once you have reconnected, using or even deleting one can crash the process.

Held up: the second guess in the message itself. A pause of the program alone gives it.

Tell apart: there was a long pause, and no earlier error. If `Socket closed` came first, the worker died: see
context_id.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "UnavailableError", "AbortedError"]  # 2.1, 2.4, and from 2.9 on
MATCH = r"Unable to find a context_id matching the specified one"
ENV = {"TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE": "false"}


def train_then_pause(rig, worker):
    worker.connect(keep_alive_seconds=2)
    weights = tf.Variable([0.0, 0.0])
    weights.assign_add([1.0, 2.0])
    checkpoint = tf.train.Checkpoint(weights=weights).save("run/ckpt")
    rig.suspend(4)
    return weights, checkpoint


def broken(rig):
    worker = rig.start_worker()
    weights, _ = train_then_pause(rig, worker)
    weights.assign_add(weights)
    assert weights.numpy().tolist() == [2.0, 4.0]


def fixed(rig):
    worker = rig.start_worker()
    weights, checkpoint = train_then_pause(rig, worker)
    del weights
    worker.connect()
    weights = tf.Variable([0.0, 0.0])
    tf.train.Checkpoint(weights=weights).restore(checkpoint).assert_consumed()
    weights.assign_add(weights)
    assert weights.numpy().tolist() == [2.0, 4.0]


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/32043"]
STAGES = ["run", "start", "input", "save"]
WORDINGS = [r"(?#fallback)or the context was GC'd"]
