"""'TPUStrategyV2' object has no attribute 'experimental_run_v2', or another TPU name from a different release

Cause: the code was written for another TensorFlow, and the TPU API has changed its names. `experimental_run_v2` became
`run` in 2.2, and is gone from 2.4. `tf.contrib.tpu.TPUDistributionStrategy` gave way to
`tf.distribute.experimental.TPUStrategy`, and that to `tf.distribute.TPUStrategy`.

Fix: on a current TensorFlow, write `tf.distribute.TPUStrategy(resolver)` and `strategy.run(step, args=...)`. If it is
the newer name that is missing, upgrade TensorFlow. The older names of `tf.tpu`, such as `CrossShardOptimizer`, are in
`tf.compat.v1.tpu`.
"""

import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"Strategy(V2)?' object has no attribute 'experimental_run_v2'"


@tf.function
def step(x):
    return 2 * x


def broken(rig):
    strategy = rig.strategy()
    run = strategy.experimental_run_v2
    results = run(step, args=(tf.constant(21.0),))
    assert float(strategy.experimental_local_results(results)[0]) == 42


def fixed(rig):
    strategy = rig.strategy()
    run = strategy.run if hasattr(strategy, "run") else strategy.experimental_run_v2  # the latter up to 2.1
    results = run(step, args=(tf.constant(21.0),))
    assert float(strategy.experimental_local_results(results)[0]) == 42


SIGNS = ["tpu-name"]
SOURCES = [
    "https://github.com/wangcongcong123/ttt/issues/6",
    "https://github.com/tensorflow/tensorflow/issues/49187",
    "https://github.com/tensorflow/tensorflow/pull/37551",
    "https://github.com/tensorflow/docs/pull/1637",
    "https://github.com/tensorflow/tpu/issues/196",
    "https://github.com/tensorflow/tensorflow/issues/26851",
    "https://github.com/tensorflow/tensorflow/issues/56834",
    "https://github.com/google-research/bert/issues/1135",
]
STAGES = ["install"]
WORDINGS = [
    r"Strategy(V[12])?' object has no attribute 'experimental_run_v2'",
    r"TPUStrategy' object has no attribute '(run|gather|distribute_datasets_from_function)(?!\w)'",
    r"module 'tensorflow[\w.]{0,60}' has no attribute '(TPUStrategy|TPUDistributionStrategy|TPUClusterResolver)'",
    r"module 'tensorflow[\w.]{0,60}' has no attribute 'initialize_tpu_system'",
    r"estimator\.tpu' has no attribute 'CrossShardOptimizer'",
    r"'TPUClusterResolver' (object )?has no attribute '(connect|get_tpu_system_metadata)'",
    r"(?#fallback)module 'tensorflow[\w.]{0,60}\.(tpu|distribute)(\.\w{1,30}){0,2}' has no attribute",
    r"(?#fallback)(No module named|cannot import name '\w{1,60}' from) 'tensorflow(\.python)?\.tpu\b",
]
RELATED = ["tf1_api_removed"]
