"""AttributeError: 'Adam' object has no attribute 'lr'

Cause: a callback or a training loop reads `optimizer.lr`, the old name of `learning_rate`. From TensorFlow 2.16,
`tf.keras` is Keras 3, whose optimizers lack it. Assigning to `optimizer.lr` raises nothing there, and leaves the rate
as it was. `K.set_value` fails under either name, because it does not know Keras 3's variables.

Fix: read `optimizer.learning_rate`, and assign to it in place of calling `K.set_value`.

Tell apart: for `lr=` as an argument of the optimizer, see optimizer_lr_ignored. PyTorch's optimizers have no `lr`
either, and keep the rate in `param_groups`.
"""

import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"'Adam' object has no attribute 'lr'"


def first_step(optimizer):
    """Adam's first step is as long as its learning rate."""
    weight = tf.Variable(0.0)
    optimizer.apply_gradients([(tf.constant(-1.0), weight)])
    return weight.numpy()


def broken(rig):
    optimizer = tf.keras.optimizers.Adam(0.5)
    tf.keras.backend.set_value(optimizer.lr, optimizer.lr.numpy() / 2)
    assert abs(first_step(optimizer) - 0.25) < 1e-4


def fixed(rig):
    optimizer = tf.keras.optimizers.Adam(0.5)
    optimizer.learning_rate = optimizer.learning_rate.numpy() / 2
    assert abs(first_step(optimizer) - 0.25) < 1e-4


SIGNS = ["lr-attribute"]
SOURCES = ["https://github.com/tensorflow/docs/pull/2328"]
STAGES = ["run", "trace"]
WORDINGS = [
    r"'(Adam|AdamW|Adamax|Nadam|Adagrad|Adadelta|Adafactor|SGD|RMSprop|Lion|Lamb|Ftrl|LossScaleOptimizer)' "
    r"object has no attribute 'lr'",
    r"legacy.backend\.py.{0,40}in set_value.{0,600}'str' object has no attribute 'name'",
]
RELATED = ["optimizer_lr_ignored"]
