"""Assign requires shapes of both tensors to match, when TPUEstimator restores a checkpoint

Cause: the model has a variable of the saved name but of another size. The configuration is not the one that the
checkpoint was trained with, the number of labels or words has changed, or `model_dir` holds an earlier run, which an
Estimator restores in preference to the initial checkpoint. A restore that checks no shapes succeeds, and the first step
then fails with `Run-time shape mismatch`.

Fix: use the configuration that came with the checkpoint, and an empty `model_dir`. Compare the shapes with
`tf.train.list_variables(prefix)`, and leave a resized output layer out of the variables to restore.

Unconfirmed: the reports come from `TPUEstimator` scripts, not all of them on a TPU. The case restores with
`Saver`, as an Estimator does. `Run-time shape mismatch` needs a TPU, and is only reported.

Tell apart: if the name itself is missing, see checkpoint_key_not_found. `Run-time shape mismatch` is this failure if
the shape after `got` is that of a saved variable.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError"]
MATCH = r"Assign requires shapes of both tensors to match\. lhs shape= \[3\] rhs shape= \[2\]"

v1 = tf.compat.v1


def build(labels, start):
    # The kind of variable that TensorFlow 1 makes by default. Its restore checks the shape.
    encoder = v1.Variable([start, start], name="encoder/bias", use_resource=False)
    output = v1.Variable([start] * labels, name="output_bias", use_resource=False)
    return encoder, output


def save(labels):
    with tf.Graph().as_default(), v1.Session() as session:
        build(labels, start=1.0)
        session.run(v1.global_variables_initializer())
        return v1.train.Saver().save(session, "model/ckpt")


def broken(rig):
    prefix = save(labels=2)
    with tf.Graph().as_default(), v1.Session() as session:
        encoder, output = build(labels=3, start=0.0)
        session.run(v1.global_variables_initializer())
        v1.train.Saver([encoder, output]).restore(session, prefix)
        np.testing.assert_array_equal(session.run(tf.concat([encoder, output], 0)), [1, 1, 0, 0, 0])


def fixed(rig):
    prefix = save(labels=2)
    with tf.Graph().as_default(), v1.Session() as session:
        encoder, output = build(labels=3, start=0.0)
        session.run(v1.global_variables_initializer())
        v1.train.Saver([encoder]).restore(session, prefix)
        np.testing.assert_array_equal(session.run(tf.concat([encoder, output], 0)), [1, 1, 0, 0, 0])


SIGNS = ["may-follow-shape"]
SOURCES = [
    "https://github.com/google-research/bert/issues/703",
    "https://github.com/AI4Bharat/Indic-BERT-v1/issues/36",
    "https://github.com/google-research/text-to-text-transfer-transformer/issues/76",
    "https://github.com/google/automl/issues/939",
]
STAGES = ["save", "run"]
WORDINGS = [
    r"(?#common)Assign requires shapes of both tensors to match",
    r"(Error recorded from|tpu_estimator\.py).{0,1000}doesn't match with shape of tensor \S{1,200} \(\[",
    r"Run-time shape mismatch for TPUExecute argument",
]
RELATED = ["checkpoint_key_not_found"]
