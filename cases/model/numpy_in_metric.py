"""Cannot convert a symbolic tf.Tensor to a numpy array, in a metric or a loss

Cause: a metric calls NumPy on its arguments, or uses an array's methods, such as `astype`, or a tensor's `numpy()`.
Keras traces a metric into the step's graph, as it does a loss and a layer's `call`, and there a tensor has no values
yet. The function works when it is tried by itself, because that runs eagerly.

Fix: write the function with TensorFlow's ops. If it needs NumPy or scikit-learn, compute it outside the step, in a
callback, from what `predict` returns. `tf.numpy_function` ends the error on a CPU, but XLA cannot compile it.

Tell apart: the traceback passes through a function of yours. If it ends in `np.prod` inside TensorFlow itself, as from
an LSTM on TensorFlow 2.4, NumPy is too new for that TensorFlow.
"""

import numpy as np
import tensorflow as tf

RAISES = ["NotImplementedError"]
MATCH = r"Cannot convert a symbolic (tf\.)?Tensor .* to a numpy array"


def evaluate(metric):
    model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mse", metrics=[metric])
    return model.evaluate(np.ones([2, 1]), np.float32([[2], [42]]), verbose=0)[1]


def broken(rig):
    def worst_error(truth, guess):
        return np.max(np.abs(truth - guess))

    assert evaluate(worst_error) == 42


def fixed(rig):
    def worst_error(truth, guess):
        return tf.reduce_max(tf.abs(truth - guess))

    assert evaluate(worst_error) == 42


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/37177",
    "https://github.com/kidzik/event-detector/issues/3",
]
STAGES = ["trace"]
WORDINGS = [
    r"Cannot convert a symbolic tf\.Tensor \(\S{1,300}\) to a numpy array",
    r"(update_state|metrics\.py|losses\.py).{0,1000}Cannot convert a symbolic Tensor \(\S{1,300}\) to a numpy array",
    r"(?#guess)Cannot convert a symbolic Tensor \(\S{1,300}\) to a numpy array",
    r"SymbolicTensor object has no attribute '\w{1,20}'\.\s+If you are looking for numpy-related methods",
    r"'SymbolicTensor' object has no attribute 'numpy'",
]
