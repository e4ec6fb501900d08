"""The TPU connection drops in fit when the validation set is batched with drop_remainder=True

Cause: not known. In the report, a validation set of exactly 29 batches of 128 lost the connection to the TPU when it
was batched with `drop_remainder=True`, although there was no remainder to drop.

Fix: the report's fix is to batch the validation set without `drop_remainder`.

Unconfirmed: the failure itself. It shows on no version off a TPU, nor on the virtual TPU: there `TPUStrategy` compiles
both validation steps, and both give the right loss. That leaves the remote worker of TensorFlow 2.1, which is gone.
"""

import numpy as np
import tensorflow as tf

RAISES = ["UnavailableError"]
MATCH = r"Socket closed|failed to connect to all addresses"

BATCH = 128


def examples(batches):
    return tf.data.Dataset.from_tensors(([1.0], [3.0])).repeat(batches * BATCH)


def validation_loss(strategy, validation):
    with strategy.scope():
        inputs = tf.keras.Input([1])
        model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")(inputs))
        model.compile(tf.keras.optimizers.SGD(0.25), "mse")
    training = examples(1).batch(BATCH, drop_remainder=True)
    return model.fit(training, validation_data=validation, verbose=0).history["val_loss"]


def broken(rig):
    strategy = rig.strategy()
    validation = examples(29).batch(BATCH, drop_remainder=True)
    np.testing.assert_allclose(validation_loss(strategy, validation), [1.0], rtol=1e-5)


def fixed(rig):
    strategy = rig.strategy()
    validation = examples(29).batch(BATCH)
    np.testing.assert_allclose(validation_loss(strategy, validation), [1.0], rtol=1e-5)


SIGNS = ["may-follow-count"]
SOURCES = ["https://github.com/tensorflow/tensorflow/issues/36932"]
STAGES = ["run"]
WORDINGS = [r"(?#consequence, fallback)Socket closed.{0,600}__inference_test_function"]
