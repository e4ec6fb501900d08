"""Your input ran out of data; interrupting training

Cause: `steps_per_epoch` times `epochs` asks for more batches than the dataset has. With `steps_per_epoch` set, Keras
does not rewind it between epochs. Training stops early with only this warning, and a custom loop gets `End of
sequence`.

Fix: add `.repeat()` to the dataset, or leave `steps_per_epoch` out. Count steps with the global batch size.

Tell apart: Keras 3 may also print this once when it finds the end of a dataset of unknown size. With no
`steps_per_epoch` set, that is harmless.
"""

import tensorflow as tf

SYMPTOM = "warning"
MATCH = r"Your input ran out of data"


def steps_trained(strategy, batches):
    with strategy.scope():
        model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
    model.fit(batches, steps_per_epoch=5, verbose=0)
    return int(model.optimizer.iterations.numpy())


def three_batches():
    examples = tf.data.Dataset.from_tensors(([1.0], [1.0])).repeat(24)
    return examples.filter(lambda x, y: True).batch(8, drop_remainder=True)  # of unknown size, as records are


def broken(rig):
    strategy = rig.strategy()
    batches = three_batches()
    rig.compare(steps_trained(strategy, batches), 5)


def fixed(rig):
    strategy = rig.strategy()
    batches = three_batches().repeat()
    rig.compare(steps_trained(strategy, batches), 5)


SIGNS = ["data-runs-out", "may-follow-count"]
SOURCES = [
    "https://github.com/keras-team/keras-io/issues/285",
    "https://github.com/tensorflow/tensorflow/issues/64476",
    "https://github.com/tensorflow/tensorflow/issues/44506",
]
STAGES = ["input"]
WORDINGS = [
    r"Your (input|dataset|dataset iterator) ran out of data",
    r"(?#common, consequence)End of sequence",
    r"(?#common)Number of steps could not be inferred",
]
