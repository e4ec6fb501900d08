"""The import aborts, because libtpu lacks a function: ConfigureDistributedTpuOp_DoWork not available in this library

Cause: tensorflow-tpu looks up each of libtpu's functions at import, and aborts if one is missing. Newer libtpu
releases have dropped some. A plain install of tensorflow-tpu 2.20.0 takes the newest libtpu, and so may an upgrade of
JAX. Which function is named depends on the pair.

Fix: install `tensorflow-tpu==2.19.1 libtpu==0.0.10`, on Python 3.12 or older. Unset `TPU_LIBRARY_PATH` if it points at
another libtpu. tensorflow-tpu 2.20.0 imports with libtpu 0.0.17, but Kaggle dropped that release as it found no TPU.

Cause in PyTorch/XLA: each `torch_xla` is built for one torch and one libtpu, and has loaded another libtpu. An install
without `[tpu]` leaves the old one, another package may replace it, and `TPU_LIBRARY_PATH` overrides both.

Fix in PyTorch/XLA: `pip install torch==VERSION "torch_xla[tpu]==VERSION"`, with one version for both, brings the libtpu
that fits: 0.0.11.1 for 2.7.0, 0.0.17 for 2.8.0, and 0.0.21 for 2.9.0. Unset `TPU_LIBRARY_PATH`, and restart.

Unconfirmed: no user's report of this was found. The source is the code that aborts, and TensorFlow's versions come from
this project's own installs. Those for `torch_xla` are its releases' pins, and were not run.
"""

NEEDS = ["tpu-compiler"]
SYMPTOM = "crash"
SIGNAL = "SIGABRT"
MATCH = r"Tpu\w+ not available in this library"

LOAD = {"TPU_LOAD_LIBRARY": "1"}  # checks otherwise run with libtpu turned off
SUM = "import tensorflow as tf; assert int(tf.add(1, 2)) == 3"


def broken(rig):
    rig.python(SUM, env={**LOAD, "TPU_LIBRARY_PATH": rig.newer_libtpu})


def fixed(rig):
    rig.python(SUM, env=LOAD)


SIGNS = ["wrong-libtpu"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/blob/2d971ce3352627dabbc19015f0cc8609b6ab0cbc/"
    "tensorflow/core/tpu/tpu_api_dlsym_set_fn.h",
    "https://github.com/pytorch/xla/blob/v2.9.0/setup.py",
    "https://github.com/Kaggle/docker-python/commit/3e031bac8b3c6d484215bdd6de6e33c0c51cd4fb",
]
STAGES = ["install", "start"]
WORDINGS = [
    r"Unknown command line flag 'xla_latency_hiding_scheduler_rerun'",
    r"Tpu\w{1,80}`? not available in this library",
    r"init_fns\.inc:\d+\] \w+ not available in this library",
    r"\w{1,80}_DoWork not available in this library",
]
