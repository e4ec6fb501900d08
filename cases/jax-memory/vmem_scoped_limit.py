"""Scoped allocation exceeded scoped vmem limit, although the chip has room

Cause: the compiler lets one kernel use only a part of the vector memory: 16 MiB of a v5e's 128, and 32 MiB on a v6e.

Fix: raise the kernel's `vmem_limit_bytes`. For a kernel that you cannot edit, set
`LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib=65536`.

Fix in PyTorch/XLA: set `LIBTPU_INIT_ARGS=--xla_tpu_scoped_vmem_limit_kib=65536` before `torch_xla` is imported, or pass
`vmem_limit_bytes` to a kernel that takes it. If the size in the message is more than the chip has, use smaller blocks.

Tell apart: the message gives the size asked for. If that is more than the chip has, or the chip is older than v5e, only
smaller blocks help: see vmem_out_of_memory.
"""

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"exceeded scoped vmem limit"

OUT = jax.ShapeDtypeStruct((5120, 1024), "float32")
BLOCK = pl.BlockSpec((2560, 1024), lambda i: (i, 0))  # 10 MiB, held twice for the input and twice for the output
TILING = {"grid": (2,), "in_specs": [BLOCK], "out_specs": BLOCK}


def double(x_ref, out_ref):
    def eight_rows(i, _):
        rows = pl.ds(pl.multiple_of(8 * i, 8), 8)
        out_ref[rows] = 2 * x_ref[rows]

    jax.lax.fori_loop(0, x_ref.shape[0] // 8, eight_rows, None)


def broken(rig):
    kernel = pl.pallas_call(double, OUT, **TILING)
    rig.compare(rig.compile(kernel)(jnp.ones(OUT.shape)).min(), 2)


def fixed(rig):
    kernel = pl.pallas_call(double, OUT, **TILING, compiler_params=pltpu.CompilerParams(vmem_limit_bytes=48 * 2**20))
    rig.compare(rig.compile(kernel)(jnp.ones(OUT.shape)).min(), 2)


SIGNS = ["may-follow-shape"]
SOURCES = [
    "https://github.com/vllm-project/tpu-inference/pull/3407",
    "https://github.com/jax-ml/jax/issues/38988",
    "https://github.com/pytorch/xla/pull/9346",
]
STAGES = ["compile"]
WORDINGS = [r"(?#fallback)exceeded scoped vmem limit", r"(?#fallback)CompileTimeScopedVmemOom"]
