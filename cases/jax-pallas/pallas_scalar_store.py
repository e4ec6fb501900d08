"""Cannot store scalars to VMEM

Cause: a TPU has one memory for vectors (VMEM) and another for scalars (SMEM). A kernel's references are in VMEM unless
it says otherwise, and only whole vectors can be written there.

Fix: put a reference that is written one element at a time in SMEM. One that is read in slices must stay in VMEM.
"""

import jax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

FRAMEWORK = "jax"
NEEDS = ["any-tpu"]
RAISES = ["Exception"]
MATCH = r"Cannot store scalars to VMEM"

OUT = jax.ShapeDtypeStruct((4,), "int32")


def count(out_ref):
    out_ref[pl.program_id(0)] = pl.program_id(0)


def broken(rig):
    step = rig.compile(pl.pallas_call(count, OUT, grid=(4,)))
    rig.compare(step(), [0, 1, 2, 3])


def fixed(rig):
    step = rig.compile(pl.pallas_call(count, OUT, grid=(4,), out_specs=pl.BlockSpec(memory_space=pltpu.SMEM)))
    rig.compare(step(), [0, 1, 2, 3])


SOURCES = [
    "https://github.com/jax-ml/jax/issues/22817",
    "https://github.com/jax-ml/jax/issues/23884",
    "https://github.com/pytorch/helion/pull/2069",
]
STAGES = ["compile"]
WORDINGS = [
    r"Cannot store scalars to VMEM",
    r"Can only (load|store) scalars (from|to) SMEM",
    r"'vector\.shape_cast' op operand #0 must be vector of any type values, but got",
    r"Indexing into a \(\)-shaped Ref not yet supported on TPU",
    r"Cannot swap scalars to VMEM",
]
