"""No OpKernel was registered to support Op 'ConfigureDistributedTPU'

Cause: `initialize_tpu_system` ran in a TensorFlow that has no TPU. The plain `tensorflow` package holds no TPU
kernels, even on a TPU machine, and `pip install tensorflow` puts it over the build that has them. That
build, when it sees no chip, has the kernels and no device for them, and says `No matching devices found`. Kaggle's TPU
image has had `tensorflow-cpu` since September 2025.

Fix: on a TPU machine, uninstall `tensorflow` and `tensorflow-cpu`, install `tensorflow-tpu==2.19.1 libtpu==0.0.10` on
Python 3.12 or older, and restart the kernel. In code that must run anywhere, initialise the TPU only if TensorFlow
lists one. `tpucases doctor` tells which you need.

Unconfirmed: only the guard in the code is proven here. That tensorflow-tpu mends it needs a chip to show. Keras's
example ran that release on one, with `NEXT_PLUGGABLE_DEVICE_USE_C_API=true` and `TF_PLUGGABLE_DEVICE_LIBRARY_PATH` set
to libtpu's library before the import.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "NotFoundError"]
MATCH = r"registered to support Op 'ConfigureDistributedTPU'|No matching devices found for '/device:TPU_SYSTEM:0'"


def tpu_strategy():
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.experimental.TPUStrategy(resolver)


def train(strategy):
    with strategy.scope():
        weight = tf.Variable(1.0)
    return weight.assign_add(2.0).numpy()


def broken(rig):
    strategy = tpu_strategy()
    assert train(strategy) == 3.0


def fixed(rig):
    strategy = tpu_strategy() if tf.config.list_logical_devices("TPU") else tf.distribute.get_strategy()
    assert train(strategy) == 3.0


SIGNS = ["no-tpu-kernels"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/96203",
    "https://github.com/googlecolab/colabtools/issues/5203",
    "https://github.com/Kaggle/docker-python/commit/3e031bac8b3c6d484215bdd6de6e33c0c51cd4fb",
    "https://github.com/keras-team/keras-io/blob/2a11e380064c292f95c5dd55240149239b1aa71e/"
    "examples/keras_rs/distributed_embedding_tf.py",
]
STAGES = ["start"]
WORDINGS = [
    r"(?#common)No OpKernel was registered to support Op '(Configure|Shutdown)DistributedTPU'",
    r"TPUs not found in the cluster\. Failed in initialization",
    r"(?#common)No OpKernel was registered to support Op '(TPU[A-Z]\w{1,60}|(In|Out)feed(En|De)queue\w{0,20})'",
    r"(?#common)No registered '(ConfigureDistributedTPU|TPU[A-Z]\w{1,40})' OpKernel for",
    r"Op type not registered '(ConfigureDistributedTPU|ConfigureAndInitializeGlobalTPU)'",
]
RELATED = ["tpu_name_missing"]
