"""ValueError: `train_batch_size` cannot be `None`, and other arguments that TPUEstimator demands

Cause: with `use_tpu=True`, `TPUEstimator` wants settings that a plain Estimator does without. It needs a training
batch size even if you only evaluate or predict, a number of steps, a `params` argument in `input_fn` and `model_fn`,
and a `num_shards` that is unset or equal to the number of cores.

Fix: pass what the message names. For this one, any `train_batch_size` that the cores divide will do.

Unconfirmed: the estimator is made for a TPU, but evaluates on the CPU here.
"""

import tensorflow as tf

NEEDS = ["tensorflow<2.16"]  # which removed Estimators
RAISES = ["ValueError"]
MATCH = r"`train_batch_size` cannot be `None`"


def model_fn(features, labels, mode, params):
    return tf.compat.v1.estimator.tpu.TPUEstimatorSpec(mode, loss=tf.reduce_mean(tf.square(features - labels)))


def loss_with(**sizes):
    tpu = tf.compat.v1.estimator.tpu
    estimator = tpu.TPUEstimator(model_fn, "model", tpu.RunConfig(), use_tpu=True, eval_on_tpu=False, **sizes)
    return estimator.evaluate(lambda params: tf.data.Dataset.from_tensors(([1.0], [3.0])), steps=1)["loss"]


def broken(rig):
    assert loss_with(eval_batch_size=8) == 4


def fixed(rig):
    assert loss_with(eval_batch_size=8, train_batch_size=8) == 4


SOURCES = [
    "https://github.com/google-research/bert/issues/376",
    "https://github.com/google-research/bert/issues/683",
    "https://github.com/kimiyoung/transformer-xl/issues/57",
]
STAGES = ["trace"]
WORDINGS = [
    r"`train_batch_size` cannot be `None`",
    r"_batch_size in TPUEstimator constructor cannot be `None`",
    r"TPUConfig\.num_shards is not set correctly",
    r"does not include params argument, required by TPUEstimator",
    r"For TPU training, one of `steps` or `max_steps` must be set|Evaluate `steps` must be set on TPU",
    r"`config` must be provided with type `tpu_config\.RunConfig`",
    r"estimator_spec used by TPU \w{1,12} must have type",
    r"TPUEstimator\.(evaluate|predict) (is only supported|should be running on single TPU)",
    r"`input_fn` must return (a `Dataset` for (the PER_HOST_V2|this mode)|`Dataset` instead of `features`)",
    r"TPUEstimatorSpec\.(predictions must be dict of Tensors|scaffold_fn returns None)",
    r"In TPUEstimatorSpec\.\w{1,20}, length of tensors \d+ does not match",
    r"are reserved keys but existed in params",
    r"scaffold must be tf\.train\.Scaffold\. Given: <function \S{0,100}tpu_scaffold",
    r"num_cores_per_replica must be 1, 2, 4|Model parallelism only supports per host input for training",
    r"input_partition_dims(\[[01]\] mismatched| must be a list| is only supported in| requires setting)",
    r"Both master and cluster are set|You cannot provide a ClusterResolver and session_config\.cluster_def",
    r"is not yet supported in per-Core input pipeline deployment",
]
RELATED = ["batch_not_divisible"]
