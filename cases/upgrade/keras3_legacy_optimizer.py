"""ImportError: `keras.optimizers.legacy` is not supported in Keras 3

Cause: from TensorFlow 2.16, `tf.keras` is Keras 3, where the legacy optimizers are only stubs that raise this error.
Code often uses them for the `decay` argument, which the newer optimizers lack.

Fix: drop `.legacy`, and replace `decay` with an `InverseTimeDecay` schedule, which gives the same steps. If the call
is in a library, install tf-keras and set `TF_USE_LEGACY_KERAS=1` before TensorFlow is first imported.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ImportError"]
MATCH = r"`keras\.optimizers\.legacy` is not supported in Keras 3"


def after_two_steps(optimizer):
    weight = tf.Variable(0.0)
    for _ in range(2):
        optimizer.apply_gradients([(tf.constant(-1.0), weight)])
    return weight.numpy()


def broken(rig):
    legacy = getattr(tf.keras.optimizers, "legacy", tf.keras.optimizers)  # before 2.9 there were no others
    optimizer = legacy.SGD(0.5, decay=1.0)
    np.testing.assert_allclose(after_two_steps(optimizer), 0.5 + 0.25)


def fixed(rig):
    schedule = tf.keras.optimizers.schedules.InverseTimeDecay(0.5, decay_steps=1, decay_rate=1.0)
    optimizer = tf.keras.optimizers.SGD(schedule)
    np.testing.assert_allclose(after_two_steps(optimizer), 0.5 + 0.25)


SIGNS = ["legacy-optimizer-name"]
SOURCES = [
    "https://github.com/amaiya/ktrain/issues/525",
    "https://github.com/keras-team/keras/pull/18540",
]
STAGES = ["trace"]
WORDINGS = [
    r"optimizers\.legacy`? is not supported in Keras 3",
    r"decay`? is deprecated in the new (TF-)?Keras optimizer",
    r"(?#hint)Argument `?decay`? is no longer supported and will be ignored",
]
RELATED = ["optimizer_lr_ignored"]
