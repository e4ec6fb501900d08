"""ValueError: Please provide a TPU Name to connect to

Cause: with no argument, `TPUClusterResolver()` looks for a remote TPU's name in `TPU_NAME` and the like. A TPU VM,
Kaggle and Colab have the chips in the machine itself, and need not set it. Older notebooks catch this error, and then
train on the CPU without a word.

Fix: pass `tpu="local"`. Then check that `strategy.num_replicas_in_sync` is the number of cores that you pay for.

Unconfirmed: this proves that the resolver is made and points at this machine, not that a chip answers.
"""

import os

import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Please provide a TPU Name to connect to"


def name_no_remote_tpu():
    for name in ["TPU_NAME", "TPU_CONFIG", "KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS"]:
        os.environ.pop(name, None)


def broken(rig):
    name_no_remote_tpu()
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver()
    assert resolver.master() in ("", "local")


def fixed(rig):
    name_no_remote_tpu()
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    assert resolver.master() in ("", "local")


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/70827"]
STAGES = ["start"]
SIGNS = ["no-tpu-named"]
WORDINGS = [
    r"Please provide a TPU Name to connect to",
    r"(?#fallback)BaseException: ERROR: Not connected to a TPU runtime",
    r"At least one TPU must be specified",
]
