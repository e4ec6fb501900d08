"""No registered 'FakeParam' OpKernel when training a CRF layer from tensorflow-addons

Cause: `crf_log_likelihood` wraps its work in a `tf.cond` for sequences of length one, and the other branch holds a
loop. The gradient of that needs a `FakeParam` op for variants, which XLA lacks (see fake_param).

Fix: call the parts that the conditional wraps: `crf_unary_score`, `crf_binary_score` and `crf_forward`. The
likelihood and its gradient stay the same for batches that are longer than one step.

Held up: the report blames the CRF loss, and its gradient alone gives the message.

Unconfirmed: the report's fix, soft device placement, changes nothing off a TPU, and has not been tried on one.

Tell apart: the model uses tensorflow-addons' CRF. For a `tf.cond` of your own, see fake_param.
"""

import importlib
import sys

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"No registered 'FakeParam' OpKernel.*DT_VARIANT"
NEEDS = ["tensorflow-addons"]

RANDOM = np.random.RandomState(0)
SCORES, TRANSITIONS = RANDOM.randn(2, 4, 3).astype("float32"), RANDOM.randn(3, 3).astype("float32")
TAGS, LENGTHS = np.int32([[0, 1, 2, 1], [2, 2, 0, 0]]), np.int32([4, 3])


def import_crf(keras2):
    if keras2.__name__ == "tf_keras":  # addons looks for Keras 2 under its old name: see addons_import
        tf.keras = sys.modules["tensorflow.keras"] = keras2
        for name in ("src.engine", "src.engine.keras_tensor"):
            sys.modules["keras." + name] = importlib.import_module("tf_keras." + name)
    return importlib.import_module("tensorflow_addons.text.crf")


def whole(crf, scores, transitions):
    return crf.crf_log_likelihood(scores, TAGS, LENGTHS, transitions)[0]


def from_parts(crf, scores, transitions):
    score = crf.crf_unary_score(TAGS, LENGTHS, scores) + crf.crf_binary_score(TAGS, LENGTHS, transitions)
    alphas = crf.crf_forward(scores[:, 1:], scores[:, 0], transitions, tf.constant(LENGTHS))
    return score - tf.reduce_logsumexp(alphas, axis=1)


def gradient_of(likelihood, crf):
    def gradient(scores, transitions):
        with tf.GradientTape() as tape:
            tape.watch(transitions)
            loss = -tf.reduce_sum(likelihood(crf, scores, transitions))
        return tf.convert_to_tensor(tape.gradient(loss, transitions))

    return gradient


def broken(rig):
    crf = import_crf(rig.keras2)
    compiled = rig.compile(gradient_of(whole, crf))
    inputs = tf.constant(SCORES), tf.constant(TRANSITIONS)
    np.testing.assert_allclose(compiled(*inputs), gradient_of(whole, crf)(*inputs), atol=1e-4)


def fixed(rig):
    crf = import_crf(rig.keras2)
    compiled = rig.compile(gradient_of(from_parts, crf))
    inputs = tf.constant(SCORES), tf.constant(TRANSITIONS)
    np.testing.assert_allclose(compiled(*inputs), gradient_of(whole, crf)(*inputs), atol=1e-4)


SOURCES = ["https://github.com/tensorflow/tpu/issues/869"]
STAGES = ["compile"]
WORDINGS = [
    r"No registered 'FakeParam' OpKernel.{0,600}(crf|CRF)",
    r"(?#fallback)No registered 'FakeParam' OpKernel",
]
RELATED = ["addons_import"]
