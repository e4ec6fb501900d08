"""Training hangs for hours with no error, because the worker stopped answering

Cause: TensorFlow's calls to a worker have no deadline. A worker that is frozen, or so short of memory that it makes
no progress, keeps its connection open, so your program waits until the session's time runs out.

Fix: turn on gRPC's keep-alive pings before TensorFlow connects. A silent worker then raises `UnavailableError`, here
within seconds, and you can reconnect and restore. This makes the hang an error: it does not revive the worker.

Unconfirmed: a TPU worker may refuse pings as frequent as these, so try intervals of a minute or more there. What
stopped the worker in the reported hangs is not known. A maintainer says that most often its host has run out of
memory, and advises against `dataset.cache()`: see also shuffle_buffer_memory.
"""

import os

import numpy as np
import tensorflow as tf

SYMPTOM = "hang"
MATCH = r"in step_on"

PINGS = [
    "grpc.keepalive_time_ms=1000",
    "grpc.keepalive_timeout_ms=1000",
    "grpc.keepalive_permit_without_calls=1",
    "grpc.http2.ping_timeout_ms=1000",
    "grpc.http2.max_pings_without_data=0",
    "grpc.http2.min_time_between_pings_ms=500",
]


def step_on(weights):
    return weights.assign_add(1.0).numpy()


def train_until_frozen(rig):
    worker = rig.start_worker()
    worker.connect()
    weights = tf.Variable(0.0)
    assert step_on(weights) == 1.0
    worker.freeze()
    rig.deadline(6)
    return weights


def broken(rig):
    weights = train_until_frozen(rig)
    np.testing.assert_raises(tf.errors.UnavailableError, step_on, weights)


def fixed(rig):
    os.environ.update(GRPC_FAIL_FAST="true", TF_GRPC_DEFAULT_OPTIONS=",".join(PINGS))
    weights = train_until_frozen(rig)
    np.testing.assert_raises(tf.errors.UnavailableError, step_on, weights)


SOURCES = ["https://github.com/tensorflow/tpu/issues/609", "https://github.com/tensorflow/tpu/issues/590"]
STAGES = ["run"]
WORDINGS = [r"(?#hint)TPUPollingThread found TPU \S{1,100} in state READY, and health UNKNOWN"]
RELATED = ["shuffle_buffer_memory", "socket_closed"]
