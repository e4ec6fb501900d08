"""failed to connect to all addresses, at IteratorGetNext, when training from a Python generator

Cause: a Python generator (`Dataset.from_generator`, `ImageDataGenerator`, a `Sequence`) can run only in your own
process. The TPU worker has to dial back to you for each batch, and it has no route to your machine. The address
that it cannot reach is yours: the message names `/job:localhost`.

Fix: give the worker data that it can read by itself: `Dataset.from_tensor_slices` for arrays that fit in memory, or
TFRecord files in a bucket.

Held up: the reports blame the generator. With the worker unable to dial back, the generator fails and the same
numbers as tensors train correctly.

Did not hold: the message reads as if the TPU were down. Here the worker is up throughout.

Tell apart: the remote target is `/job:localhost` and the node is an iterator. If it is `/job:worker`, the TPU itself
is out of reach: see master_unreachable.
"""

import numpy as np
import tensorflow as tf

RAISES = ["UnavailableError", "InternalError"]  # 2.4, and from 2.9 on
MATCH = r"failed to connect to all addresses.*remote target /job:localhost"

ROWS = np.arange(16, dtype="float32").reshape(8, 2)


def train(worker, dataset):
    strategy = worker.strategy()
    batches = iter(strategy.experimental_distribute_dataset(dataset.batch(4)))

    @tf.function
    def step(batches):
        batch = next(batches)
        with tf.device(worker.device):
            return tf.reduce_sum(batch)

    return [float(step(batches)) for _ in range(2)]


def broken(rig):
    worker = rig.start_worker(can_dial_back=False)
    worker.connect()
    dataset = tf.data.Dataset.from_generator(lambda: iter(ROWS), tf.float32, [2])
    assert train(worker, dataset) == [28.0, 92.0]


def fixed(rig):
    worker = rig.start_worker(can_dial_back=False)
    worker.connect()
    dataset = tf.data.Dataset.from_tensor_slices(ROWS)
    assert train(worker, dataset) == [28.0, 92.0]


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/43790",
    "https://github.com/tensorflow/tensorflow/issues/39719",
]
STAGES = ["input", "start", "run"]
WORDINGS = [
    r"(?#common, fallback)(__inference_(?!_tpu_init)\w{1,80}\}\}|(Unavailable|Internal)Error:) failed to connect to all"
    r" addresses",
    r"failed to connect to all addresses.{0,600}remote target /job:localhost",
    r"(?#common)failed to connect to all addresses.{0,1500}(IteratorGetNext|MultiDeviceIterator)",
    r"(?#common, guess)[Ff]ailed to connect to all addresses",
    r"(?#common)(Unavailable|UNAVAILABLE|Internal|INTERNAL).{0,200}(Connection refused|Failed to pick"
    r" subchannel).{0,1500}MultiDeviceIterator",
    r"Executing non-communication op <\w{0,30}Iterator\w{0,30}> originally returned UnavailableError",
    r"`(fit|evaluate|predict)_generator` is not supported for models compiled with tf\.distribute",
    r"(?#common)channel is in state TRANSIENT_FAILURE.{0,600}/job:localhost",
]
RELATED = ["py_function_input", "master_unreachable"]
