"""ModelParallel saves no memory, because the layout map matches no weight

Cause: a `LayoutMap`'s keys are patterns for the variables' paths. A variable that no pattern matches is copied whole to
every core, with no warning. A renamed layer, or a map from another model, is enough. So is an upgrade: in
Keras 3.16 a pattern must match the whole path, where 3.10 took a part of it.

Fix: print each `variable.path`, write the patterns for those, and check `variable.value.sharding` afterwards.
"""

import keras
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["keras>=3", "cores>=2"]
SYMPTOM = "wrong-value"
MATCH = r"got 64$"


def columns_on_each_core(pattern, cores):
    layouts = keras.distribution.LayoutMap(keras.distribution.DeviceMesh((1, cores), ["batch", "model"]))
    layouts[pattern] = (None, "model")
    keras.distribution.set_distribution(keras.distribution.ModelParallel(layout_map=layouts, batch_dim_name="batch"))
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(64, kernel_initializer="ones", name="ffw_up")])
    assert (model.predict_on_batch(np.ones((2, 4))) == 4).all()
    return model.weights[0].value.addressable_shards[0].data.shape[1]


def broken(rig):
    cores = len(rig.devices())
    rig.compare(columns_on_each_core(".*feedforward/kernel", cores), 64 // cores)


def fixed(rig):
    cores = len(rig.devices())
    rig.compare(columns_on_each_core(".*ffw_up/kernel", cores), 64 // cores)


SIGNS = ["layout-unmatched"]
SOURCES = ["https://github.com/keras-team/keras-hub/issues/2806", "https://github.com/keras-team/keras-hub/pull/2842"]
