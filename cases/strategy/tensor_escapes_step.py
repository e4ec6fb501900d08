"""Undeclared output of TPU computation, or a tensor that is out of scope and cannot be used here

Cause: the step stores a tensor in a list or an attribute, and code outside the step reads it. A compiled program
hands back only what its function returns.

Fix: return the value from the step, or assign it to a `tf.Variable` that was made under the strategy's scope. Under
`TPUEstimator` a hook such as `LoggingTensorHook` is outside the step too: hand the tensor to a `host_call`.
"""

import tensorflow as tf

RAISES = ["TypeError", "InvalidArgumentError", "ValueError"]
MATCH = r"is out of scope and cannot be used here|being passed\s+a \"Graph\" tensor|Undeclared output"


def broken(rig):
    seen = []
    step = rig.compile(lambda x: seen.append(2 * x) or x)
    step(tf.constant(21.0))
    assert float(tf.add(seen[0], 0.0)) == 42


def fixed(rig):
    seen = []
    step = rig.compile(lambda x: 2 * x)
    seen.append(step(tf.constant(21.0)))
    assert float(tf.add(seen[0], 0.0)) == 42


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/32696",
    "https://github.com/CyberZHG/keras-bert/issues/77",
    "https://github.com/tensorflow/tensorflow/issues/29678",
    "https://github.com/tensorflow/tpu/issues/271",
]
STAGES = ["trace"]
WORDINGS = [
    r"Undeclared output of TPU computation",
    r"is out of scope and cannot be used here",
    r"An op outside of the function building code is being passed",
    r"cannot be accessed (from here, because it was|here: it is) defined in",
    r"Operation '(tpu_|cluster|TPUReplicate)\S{0,200}' has been marked as not fetchable",
    r"depends on TPU computation \S{1,200} which is not allowed",
    r"(Error recorded from|tpu_estimator\.py|TPUEstimator|InaccessibleTensorError).{0,1000}marked as not fetchable",
    r"has been marked as not fetchable.{0,1000}(tpu_estimator\.py|TPUEstimator)",
]
