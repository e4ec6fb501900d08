"""Fetching value for jax.Array that spans non-addressable devices is not possible

Cause: on a slice with several hosts, each process can read only the parts of an array that lie on its own cores.
Printing, saving or converting a sharded array works on one host, and fails on two.

Fix: gather it with `process_allgather`, which every host must call, or read this host's `addressable_shards`.

Unconfirmed: two processes with CPU devices take the place of the hosts.
"""

import subprocess
import sys

import jax
import numpy as np
from jax.experimental import multihost_utils

FRAMEWORK = "jax"
NEEDS = ["linux"]
RAISES = ["RuntimeError"]
MATCH = r"spans non-addressable"

HOST = """
import jax, numpy
from jax.experimental import multihost_utils
jax.config.update("jax_num_cpu_devices", 4)
jax.distributed.initialize("127.0.0.1:8476", 2, {index}, coordinator_bind_address="127.0.0.1:8476")
rows = jax.sharding.NamedSharding(jax.sharding.Mesh(jax.devices(), "data"), jax.sharding.PartitionSpec("data"))
losses = jax.make_array_from_process_local_data(rows, numpy.full(8, {index}, "float32"))
"""


def losses_of_two_hosts():
    subprocess.Popen([sys.executable, "-c", HOST.format(index=1) + "multihost_utils.process_allgather(losses, True)"])
    names = {"jax": jax}
    exec(HOST.format(index=0), names)
    return names["losses"]


def broken(rig):
    losses = losses_of_two_hosts()
    rig.compare(np.asarray(losses).mean(), 0.5)


def fixed(rig):
    losses = losses_of_two_hosts()
    rig.compare(multihost_utils.process_allgather(losses, tiled=True).mean(), 0.5)


SOURCES = [
    "https://github.com/jax-ml/jax/issues/22218",
    "https://github.com/vllm-project/tpu-inference/pull/3592",
    "https://github.com/jax-ml/jax/issues/16816",
    "https://github.com/AI-Hypercomputer/maxdiffusion/pull/266",
]
WORDINGS = [
    r"that spans non-addressable",
    r"must be a Device or a Sharding which represents addressable devices",
    r"Cannot serialize host local (jax\.)?[Aa]rray",
    r"Passing non-trivial shardings for numpy inputs is not allowed",
    r"passed to device_put is not the same on each process",
    r"(?#common)is only supported for addressable PjRt devices",
    r"(?#common)Cannot copy array to non-addressable device",
    r"Gathering global non-fully-addressable arrays only supports tiled=True",
    r"first argument must be a fully addressable array",
    r"Cannot reshard an input that is not fully addressable",
    r"Running operations on `Array`s that are not fully addressable by this process",
]
