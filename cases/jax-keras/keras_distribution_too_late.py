"""A Keras model stays on one core, because it was built before set_distribution

Cause: Keras lays out each variable when it is made. A model that was built or loaded before
`keras.distribution.set_distribution` keeps all its weights on the first core, where a large one runs out of memory.

Fix: set the distribution first, then build or load every part of the model.
"""

import keras

FRAMEWORK = "jax"
NEEDS = ["keras>=3", "cores>=2"]
SYMPTOM = "wrong-value"
MATCH = r"got 1$"


def model_parallel(cores):
    layouts = keras.distribution.LayoutMap(keras.distribution.DeviceMesh((1, cores), ["batch", "model"]))
    layouts[".*dense/kernel"] = (None, "model")
    return keras.distribution.ModelParallel(layout_map=layouts, batch_dim_name="batch")


def build():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(64, kernel_initializer="ones", name="dense")])


def broken(rig):
    cores = len(rig.devices())
    model = build()
    keras.distribution.set_distribution(model_parallel(cores))
    rig.compare(len(model.weights[0].value.devices()), cores)


def fixed(rig):
    cores = len(rig.devices())
    keras.distribution.set_distribution(model_parallel(cores))
    model = build()
    rig.compare(len(model.weights[0].value.devices()), cores)


SOURCES = ["https://github.com/keras-team/keras-hub/pull/2820", "https://github.com/keras-team/keras/issues/21634"]
RELATED = ["model_outside_scope", "keras_layout_unmatched", "unsharded_state"]
