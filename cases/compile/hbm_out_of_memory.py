"""Ran out of memory in memory space hbm. Exceeded hbm capacity

Cause: the step's weights, inputs and saved activations do not fit in one core's memory. The compiler plans all of it
in advance, so this fails before the first step, and every time. Activations grow with the batch on each core.

Fix: use a smaller batch on each core, and accumulate gradients if the global batch matters. Mixed bfloat16 shrinks the
activations. `tpucases check MODEL --max-batch` finds the largest batch that fits.

Cause in PyTorch/XLA: the graph's weights, inputs and saved activations do not fit in one core's memory. Ops pile up in
one graph until the step is ended, so a loop that never ends it outgrows any chip.

Fix in PyTorch/XLA: end each step with `torch_xla.sync()` (formerly `xm.mark_step()`), or feed it from `MpDeviceLoader`,
which does. Then use a smaller batch, bfloat16 or `torch_xla.utils.checkpoint`. If the weights alone are too large,
shard them with FSDP or SPMD.

Tell apart: if the report's largest buffers show much `Extra memory due to padding`, see tile_padding.
"""

import tensorflow as tf

NEEDS = ["tpu-compiler"]
RAISES = ["ResourceExhaustedError", "XlaRuntimeError"]  # when run, and when only compiled
MATCH = r"Ran out of memory in memory space hbm\. Used [\d.]+G of [\d.]+G"


def attention_gradients(query, key, value):
    with tf.GradientTape() as tape:
        tape.watch([query, key, value])
        loss = tf.reduce_sum((tf.nn.softmax(tf.matmul(query, key, transpose_b=True)) @ value) ** 2)
    return tape.gradient(loss, [query, key, value])


def broken(rig):
    heads = tf.TensorSpec([4096, 8, 256, 64])
    rig.compile(attention_gradients)(heads, heads, heads)


def fixed(rig):
    heads = tf.TensorSpec([32, 8, 256, 64])
    rig.compile(attention_gradients)(heads, heads, heads)


SIGNS = ["step-too-large", "may-follow-shape"]
SOURCES = ["https://github.com/tensorflow/tpu/issues/385"]
STAGES = ["compile", "run"]
WORDINGS = [
    r"Ran out of memory in memory space hbm",
    r"Exceeded hbm capacity",
    r"Aborting compilation early because it's unlikely to have enough memory",
    r"Ran out of memory on HBM",
    r"Allocation \(size=\d+\) would exceed memory \(size=\d+\)",
    r"Attempting to (allocate|reserve) [\d.]+[KMG].{0,60}That was not possible",
    r"(?#common)Failed to allocate request for .{1,40} on device ordinal",
    r"Allocation type: HLO temp|Largest program allocations in hbm|Total hbm usage >=",
    r"There are [\d.]+[BKMG] free(, | and |\.)",
    r"CompileTimeHbmOom|HLO temporaries \([\d.]+[MGT]\) exceeds available HBM",
    r"(?#fallback)Failed to allocate request for [\d.]+\w{1,3} \(\d+B\) on device ordinal \d+.{0,300}(TPU|XRT"
    r"|tpu_worker|job:worker)",
    r"(?#fallback)Unpadded size: [\d.]+[KMG]",
    r"Error (allocating device buffer|loading program)[^:]{0,80}: Attempting",
    r"(?#fallback)Program hbm requirement",
    r"a recent HBM OOM has occurr?ed",
]
RELATED = ["tile_padding"]
