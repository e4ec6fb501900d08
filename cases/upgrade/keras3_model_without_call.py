"""RuntimeError: Unable to automatically build the model, which has a train_step and no call

Cause: a model such as a GAN does all its work in `train_step`, and has no `call`. Keras 2 never asked for one. In
Keras 3.5 and later, `fit` builds a model that was made under a strategy by calling it on the first batch. With no
strategy it does not, so the same script runs on a CPU.

Fix: give the model a `call` that takes a batch's inputs, and runs the layers on them.

Unconfirmed: no user's report of this message was found. The sources are the change that builds the model first, and a
report of what else it stopped on a TPU.

Tell apart: the error goes on to say that the model does not have a `call()` method. If it quotes another exception,
that one is the cause.
"""

import numpy as np
import tensorflow as tf

NEEDS = ["tensorflow>=2.2"]  # before it, `fit` has no `train_step`
RAISES = ["RuntimeError"]
MATCH = r"Unable to automatically build the model.*does not have a `call\(\)` method"


class Trainer(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.net = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1, kernel_initializer="zeros")])

    def train_step(self, batch):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss((self.net(batch) - 1) ** 2)
        weights = self.net.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return {"loss": loss}


class TrainerWithCall(Trainer):
    def call(self, inputs):
        return self.net(inputs)


def train(strategy, model_class):
    with strategy.scope():
        model = model_class()
        model.compile(optimizer=tf.keras.optimizers.SGD(0.01))
    model.fit(tf.data.Dataset.from_tensors(np.ones([16, 1], "float32")), verbose=0)
    assert 0 < model.net(tf.ones([1, 1])) < 1  # one step from 0 towards 1


def broken(rig):
    train(rig.strategy(replicas=2), Trainer)


def fixed(rig):
    train(rig.strategy(replicas=2), TrainerWithCall)


SOURCES = ["https://github.com/keras-team/keras/pull/19969", "https://github.com/keras-team/keras/issues/20045"]
STAGES = ["trace"]
WORDINGS = [r"Unable to automatically build the model.{0,800}does not have a `call\(\)`"]
