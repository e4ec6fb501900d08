"""block_q=128 should be smaller or equal to q_seq_len, in the TPU's flash attention

Cause: the kernel works in blocks of at least 128 positions, and does not pad. A short prompt, a length that 128 does
not divide, or the single query of a decoding step fails while the step is traced.

Fix: pad the sequence to a multiple of 128, mask the padding, and cut it off the result. A causal mask already hides
padding at the end. Decode with plain attention. If the message names the head's size, pad that with zeros in the same
way, or upgrade: later kernels take more sizes.
"""

import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas.ops.tpu.flash_attention import flash_attention

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["ValueError"]
MATCH = r"block_q=128 should be smaller or equal to q_seq_len=77"

X = np.ones((1, 2, 77, 128), "float32")  # batch, heads, positions, width


def broken(rig):
    def attend(x):
        return flash_attention(x, x, x, causal=True)

    rig.compare(rig.compile(attend)(X), X, tolerance=0.01)


def fixed(rig):
    def attend(x):
        x, length = jnp.pad(x, [(0, 0), (0, 0), (0, -x.shape[2] % 128), (0, 0)]), x.shape[2]
        return flash_attention(x, x, x, causal=True)[:, :, :length]

    rig.compare(rig.compile(attend)(X), X, tolerance=0.01)


SIGNS = ["may-follow-shape"]
SOURCES = [
    "https://github.com/erfanzar/EasyDeL/issues/128",
    "https://github.com/jax-ml/jax/issues/30861",
    "https://github.com/vllm-project/vllm/issues/10343",
]
STAGES = ["trace"]
WORDINGS = [
    r"block_\w+=\d+ should be smaller or equal to \w+=\d+",
    r"(q|kv)_seq_len=\d+ should be divisible by block_\w+=\d+",
    r"(q|kv)_block_size=\d+ should divide (q|kv)_seq_len",
    r"\b(block_k\w{0,12}|bkv\w{0,8}|head_dim)=\d+ (should|must) be a multiple of 128",
    r"\bhead_dim_\w{1,4}=\d+ (should|must) be a multiple of 128",
    r"NotImplementedError: Head size must be a multiple of 128",
    r"(kv block size|block_kv|block_q) must be a multiple of 128",
    r"\bbkv=\d+ (should|must) be a multiple of bkv_compute=",
]
