"""The TPU is already in use by another process, or Internal error when accessing libtpu multi-process lockfile

Cause: one process at a time may load libtpu, and importing a TPU build of TensorFlow, JAX or PyTorch is enough to do
so. An old notebook kernel or a suspended job keeps the lock until it exits.

Fix: end that process; `tpucases doctor` names it. Removing `/tmp/libtpu_lockfile`, as the message advises, does not
free the chip.

Cause in PyTorch/XLA: one process at a time may open a chip. An old notebook kernel or the workers of an earlier run
still hold it, or the parent opened it before it started its workers.

Fix in PyTorch/XLA: end that process; `tpucases doctor` names it. Touch the device only inside the function given to
`torch_xla.launch` or `xmp.spawn`, and import no other framework's TPU build.

Cause in JAX: one process at a time may load libtpu, and JAX does so at its first array or `jax.devices()`. An old
notebook kernel, a suspended job or this program's own parent keeps the lock until it exits.

Fix in JAX: end that process; `tpucases doctor` names it. Run one process on each host, and give helpers such as data
loaders `JAX_PLATFORMS=cpu`. Removing `/tmp/libtpu_lockfile` does not free the chip.

Unconfirmed: the lock is real, but there is no chip here. With one, the message names the other process, and older
versions say `ioctl failed`.
"""

import os
import subprocess
import sys

import tensorflow as tf

NEEDS = ["tpu-compiler", "libtpu-lock"]
RAISES = ["XlaRuntimeError"]
MATCH = r"Internal error when accessing libtpu multi-process lockfile"


def old_notebook():
    cell = "from jax.experimental import topologies as t; t.get_topology_desc('v5e:2x2', 'tpu'); input('idle\\n')"
    env = {name: value for name, value in os.environ.items() if name != "TPU_LOAD_LIBRARY"}
    kernel = subprocess.Popen([sys.executable, "-c", cell], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert kernel.stdout.readline() == b"idle\n"
    return kernel


def broken(rig):
    kernel = old_notebook()
    try:
        rig.compile(lambda x: x + 1)(tf.constant(1.0))
    finally:
        kernel.communicate(b"exit")


def fixed(rig):
    kernel = old_notebook()
    kernel.communicate(b"exit")
    rig.compile(lambda x: x + 1)(tf.constant(1.0))


SIGNS = ["chip-held"]
SOURCES = ["https://github.com/tensorflow/tensorflow/issues/51476"]
STAGES = ["start"]
WORDINGS = [
    r"Internal error when accessing libtpu multi-process lockfile",
    r"(The TPU is|libtpu\.so( is)?) already in use",
    r"(Unauthenticated(Error)?|UNAUTHENTICATED): ioctl failed",
    r"open\(/dev/(accel|vfio/)\w{1,4}\): (Device or resource busy|Operation not permitted)",
    r"Couldn't open device: /dev/accel\d{1,2} \((Device or resource busy|Operation not permitted)",
    r"Couldn't open iommu group /dev/vfio/\d",
    r"(?#common)/dev/(accel|vfio/)\d{1,2}.{0,100}Device or resource busy",
    r"Not attempting to load libtpu\.so in this process",
    r"TPU initialization failed: Device or resource busy",
]
