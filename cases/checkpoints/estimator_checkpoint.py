"""An Estimator predicts with its latest checkpoint, and ignores the one in warm_start_from

Cause: a warm start only supplies the first values for a new training run. Whenever `model_dir` holds a checkpoint,
the latest one there is restored instead, with no warning.

Fix: pass `checkpoint_path` to `predict` or `evaluate`. To train on from an earlier step, warm-start into an empty
`model_dir`.

Did not hold: `WarmStartSettings` is the usual advice for choosing a checkpoint, and here it changes nothing.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected 1, got 2"
NEEDS = ["tensorflow-estimator"]


def model_fn(features, mode):
    weight = tf.compat.v1.get_variable("weight", initializer=0.0)
    step = tf.group(weight.assign_add(1.0), tf.compat.v1.train.get_global_step().assign_add(1))
    return tf.estimator.EstimatorSpec(mode, predictions=features * weight, loss=tf.constant(0.0), train_op=step)


def input_fn():
    return tf.data.Dataset.from_tensors([1.0])


def train_twice():
    estimator = tf.estimator.Estimator(model_fn, "model")
    best = estimator.train(input_fn, steps=1).latest_checkpoint()
    estimator.train(input_fn, steps=1)
    return best


def broken(rig):
    best = train_twice()
    estimator = tf.estimator.Estimator(model_fn, "model", warm_start_from=tf.estimator.WarmStartSettings(best))
    rig.compare(next(estimator.predict(input_fn)), 1.0)


def fixed(rig):
    best = train_twice()
    estimator = tf.estimator.Estimator(model_fn, "model")
    rig.compare(next(estimator.predict(input_fn, checkpoint_path=best)), 1.0)


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/18696",
    "https://github.com/tensorflow/tensorflow/pull/8679",
]
RELATED = ["checkpoint_stale_latest", "estimator_removed"]
