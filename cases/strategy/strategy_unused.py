"""Training is as slow as on a CPU, and the TPU is idle, although a TPUStrategy was made

Cause: making a strategy moves nothing to the TPU. A Keras model trains under the strategy in whose scope it was built.
Built and compiled outside any scope, it has ordinary variables, and `fit` trains it on the host with no warning.

Fix: build or load the model, and compile it, inside `with strategy.scope():`. `fit` may stay outside.

Unconfirmed: in the report, an epoch took 30 minutes in place of 4 until the connection and the scope were moved into
the function that a sweep calls. It does not show which device ran the slow epochs. The case counts replicas, not time.

Tell apart: `strategy.num_replicas_in_sync` is that of the TPU, and `model.distribute_strategy.num_replicas_in_sync` is
1. If both are 1, the program did not find its TPU: see tpu_not_found. With only `compile` inside the scope there is an
error: see model_outside_scope.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"got 1\b"

BATCH = 64


def replicas(labels, predictions):
    """A metric: into how many shares the batch was split, judged by the share that reached this step."""
    return BATCH / tf.reduce_sum(tf.ones_like(predictions))


def compiled_model():
    inputs = tf.keras.Input([1])
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, kernel_initializer="ones")(inputs))
    model.compile("sgd", "mse", metrics=[replicas])
    return model


def replicas_that_train(model):
    batches = tf.data.Dataset.from_tensors(([1.0], [3.0])).repeat(BATCH).batch(BATCH, drop_remainder=True)
    return float(model.fit(batches, verbose=0).history["replicas"][0])


def broken(rig):
    strategy = rig.strategy(replicas=2)
    model = compiled_model()
    rig.compare(replicas_that_train(model), strategy.num_replicas_in_sync)


def fixed(rig):
    strategy = rig.strategy(replicas=2)
    with strategy.scope():
        model = compiled_model()
    rig.compare(replicas_that_train(model), strategy.num_replicas_in_sync)


SIGNS = ["trains-on-the-host"]
SOURCES = ["https://github.com/wandb/wandb/issues/1806"]
RELATED = ["model_outside_scope"]
