"""/job:tpu_worker/replica:0/task:0/device:CPU:0 unknown device, or No matching devices found for a job

Cause: a device string names a job that the cluster does not have. `TPUClusterResolver` calls the job `worker`, older
code says `tpu_worker`, and on a TPU VM the only job is `localhost`.

Fix: take device names from `tf.config.list_logical_devices()`, or leave the job out. Remove `tpu_job_name` from a
`TPUConfig`, and `job_name` from the resolver.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "RuntimeError", "NotFoundError"]
MATCH = r"/job:tpu_worker.*(unknown device|available devices|Could not satisfy)|Could not satisfy.*/job:tpu_worker"


def add_on(device):
    tf.config.set_soft_device_placement(False)  # or the op would run somewhere else, in silence
    with tf.device(device):
        total = tf.add(tf.constant(40.0), 2.0)
    return total.device, float(total)


def broken(rig):
    rig.start_worker().connect()
    device = "/job:tpu_worker/replica:0/task:0/device:CPU:0"
    assert add_on(device) == (device, 42)


def fixed(rig):
    rig.start_worker().connect()
    device = next(one.name for one in tf.config.list_logical_devices("CPU") if "/job:" in one.name)
    assert add_on(device) == (device, 42)


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/27992",
    "https://github.com/google-research/electra/issues/4",
]
WORDINGS = [
    r"/job:\w{0,30}worker\S{0,60} unknown device",
    r"No matching devices found for '/job:\w{1,40}_worker",
    r"(explicitly assigned to|Could not satisfy (explicit )?device specification) '?/job:\w{0,30}worker",
    r"Could not infer TPU job name|Please specify a tpu_job_name as part of your TPUConfig",
    r"tpu_worker is not an allowed job name",
    r"Error copying tensor to device: /job:\w{0,30}worker",
    r"Malformed device specification.{0,30}/job:\w{0,30}worker",
]
RELATED = ["tpu_not_found"]
