"""cannot reshape array of size 308 into shape (8,newaxis,77), while a batch is split for pmap

Cause: `pmap` wants one slice of the batch for each core, so Flax's `shard` and code like it reshape the batch to
`(cores, -1, ...)`. A batch size that suited one GPU does not divide by eight.

Fix: give the batch size for each core, and multiply it by `jax.local_device_count()`. Drop or pad the last batch.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["cores>=2"]
RAISES = ["ValueError"]
MATCH = r"cannot reshape array of size \d+ into shape \(\d+,newaxis,77\)"


def token_counts(batch_size, cores):
    batch = np.ones((batch_size, 77), "float32")
    return jax.pmap(lambda tokens: tokens.sum(-1))(batch.reshape(cores, -1, 77))


def broken(rig):
    cores = len(rig.devices())
    rig.compare(token_counts(3, cores).mean(), 77)


def fixed(rig):
    cores = len(rig.devices())
    rig.compare(token_counts(3 * cores, cores).mean(), 77)


SIGNS = ["may-follow-count", "may-follow-shape"]
SOURCES = ["https://github.com/huggingface/diffusers/issues/1088", "https://github.com/NTT123/hifigan-tpu/issues/1"]
STAGES = ["input"]
WORDINGS = [
    r"cannot reshape array of size \d+ into shape \((4|8),(\d+,)?newaxis",
    r"(?#common)[Bb]atch[ _]size.{0,40} (must|should) be divisible by .{0,20}device",
]
