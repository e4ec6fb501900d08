"""UnavailableError: Socket closed, in the middle of training

Cause: the worker's process died during a call. The message says nothing of why. A preemption, no memory left on the
worker's host, and a crash of the TPU compiler all look like this from your side.

Fix: write checkpoints away from the worker, catch `UnavailableError`, reconnect, make the variables anew and restore.
If it comes back at the same step each time, your program is what kills the worker: read the worker's log.
Drop the old variables before you reconnect: if they are kept, TensorFlow 2.1 often fails to find the new ones.

Fix in PyTorch/XLA: read the log of the host or TPU node that died, and look for a preemption in `gcloud compute tpus
tpu-vm describe`. Start all processes again from a checkpoint written by `xm.save`. If it dies at the same step each
time, watch the host's memory.

Cause in JAX: the process at the other end died during a call: the coordinator on the first host, or another host. A
preemption, a crash and a host out of memory all look like this.

Fix in JAX: read every host's log, and mend the one that failed first. Look for a preemption in `gcloud compute tpus
tpu-vm describe`. Then start the program again on all hosts, from the last checkpoint.

Tell apart: on the first step, suspect the compiler (compiler_abort), and try `tpucases check` on the model. While a
shuffle buffer or a cache fills, suspect memory (shuffle_buffer_memory). At random times, suspect preemption.
"""

import threading

import tensorflow as tf

RAISES = ["UnavailableError"]
MATCH = r"Socket closed"


def train(worker):
    worker.connect()
    weights = tf.Variable([0.0, 0.0])
    weights.assign_add([1.0, 2.0])
    return weights, tf.train.Checkpoint(weights=weights).save("run/ckpt")


def preempted_step(worker, weights):
    batches = tf.queue.FIFOQueue(1, tf.float32)  # empty, so the step is still running when the worker dies
    threading.Timer(0.5, worker.kill).start()
    weights.assign_add(batches.dequeue()).numpy()


def broken(rig):
    worker = rig.start_worker()
    weights, _ = train(worker)
    preempted_step(worker, weights)
    assert weights.numpy().tolist() == [1.0, 2.0]


def fixed(rig):
    worker = rig.start_worker()
    weights, checkpoint = train(worker)
    try:
        preempted_step(worker, weights)
    except tf.errors.UnavailableError:
        weights = None
    if weights is None:  # out here, the exception has let go of the dead worker's tensors too
        worker.restart()  # the cloud does this for a real one
        worker.connect()
        weights = tf.Variable([0.0, 0.0])
        tf.train.Checkpoint(weights=weights).restore(checkpoint).assert_consumed()
    assert weights.numpy().tolist() == [1.0, 2.0]


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/36136",
    "https://github.com/tensorflow/tensorflow/issues/49469",
]
WORDINGS = [
    r"(?#common, consequence)Socket closed",
    r"(?#common, consequence)Connection reset by peer.{0,200}(GRPC|grpc)",
    r"(?#common, consequence)(Unavailable(Error)?|UNAVAILABLE): Stream removed",
    r"(?#common, consequence)(Unavailable(Error)?|UNAVAILABLE): Connection reset by peer",
    r"(?#consequence)preemption in a connected worker or parameter server.{0,400}Error: OS Error",
    r"(?#guess)ShutdownHook: lame workers found",
    r"(?#consequence)(xla_client|xrt_|torch_xla).{0,400}(Socket closed|Connection reset by peer)",
    r"(?#consequence)(Socket closed|Connection reset by peer).{0,600}(/job:(tpu_)?worker|node XRT)",
    r"(?#consequence)/job:(tpu_)?worker\S{0,60} (Socket closed|Transport closed|Stream removed|Connection reset by"
    r" peer|OS Error)",
    r"(?#common, consequence)(Unavailable(Error)?|UNAVAILABLE): (Transport closed|OS Error|Broken pipe|GOAWAY"
    r" received)",
    r"(?#consequence, guess)This may be due to a preemption in a connected worker or parameter server",
]
RELATED = ["compiler_abort", "shuffle_buffer_memory", "drop_remainder_validation"]
