"""Extra memory due to padding: a sequence one element longer no longer fits in hbm

Cause: a TPU stores a tensor in tiles of 8 x 128, and pads two of its dimensions up to them. 257 positions, as when a
class token joins 256 patches, take the room of 384. The sizes here are chosen for a core with 16 GB, such as v5e's.

Fix: keep sequence lengths, widths and the batch on each core at multiples of 128, or at least of 8.

Cause in PyTorch/XLA: a TPU stores a tensor in tiles of 8 x 128, and pads two of its dimensions up to them. 257
positions take the room of 384.

Fix in PyTorch/XLA: keep sequence lengths, widths and the batch on each core at multiples of 128, or at least of 8. With
`XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1`, the report names the Python line behind each padded buffer.

Cause in JAX: a TPU stores an array in tiles of 8 x 128, and pads two of its dimensions up to them. 257 positions take
the room of 384.

Fix in JAX: keep sequence lengths, widths and the batch on each core at multiples of 128, or at least of 8. The report's
`op_name` for each padded buffer leads to the op that made it.

Tell apart: the memory report shows `Extra memory due to padding` on its largest buffers. Without that, the model is
simply too large: see hbm_out_of_memory.
"""

import tensorflow as tf

NEEDS = ["tpu-compiler"]
RAISES = ["ResourceExhaustedError", "XlaRuntimeError"]  # when run, and when only compiled
# Newer compilers list only the padded size: these scores are 4.03 GiB of numbers.
MATCH = r"memory space hbm.*(due to padding: [\d.]+G \(1\.5x expansion\)|6\.19GiB;[^\n]*f32\[2048,8,257,257\])"


def attention_gradients(query, key, value):
    with tf.GradientTape() as tape:
        tape.watch([query, key, value])
        loss = tf.reduce_sum((tf.nn.softmax(tf.matmul(query, key, transpose_b=True)) @ value) ** 2)
    return tape.gradient(loss, [query, key, value])


def broken(rig):
    heads = tf.TensorSpec([2048, 8, 257, 64])
    rig.compile(attention_gradients)(heads, heads, heads)


def fixed(rig):
    heads = tf.TensorSpec([2048, 8, 256, 64])
    rig.compile(attention_gradients)(heads, heads, heads)


SIGNS = ["much-padding", "may-follow-shape"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/30803",
    "https://github.com/DifferentiableUniverseInitiative/flowpm/issues/27",
]
STAGES = ["compile"]
WORDINGS = [
    r"Extra memory due to padding: [\d.]+[MG]",
    r"(?#fallback)Ran out of memory in memory space hbm",
]
