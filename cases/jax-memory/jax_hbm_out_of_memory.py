"""XLA:TPU compile permanent error. Ran out of memory in memory space hbm

Cause: the step's arguments, results and activations do not fit in one core's memory. The compiler plans all of it in
advance, so this fails before the first step. Activations grow with the batch on each core. The sizes here are too large
for every chip up to v5p.

Fix: work through the batch in parts with `jax.lax.map` or gradient accumulation, which keeps the results, or shard it
over more cores. `jax.checkpoint`, bfloat16 and `donate_argnums` save memory too.

Tell apart: if the largest allocations have the shapes of whole weights, see unsharded_state.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler"]
RAISES = ["JaxRuntimeError", "XlaRuntimeError"]
MATCH = r"RESOURCE_EXHAUSTED.*(hbm|HBM)"

REAL = jax.ShapeDtypeStruct((2048, 4096, 64), "float32")
SAMPLE = np.ones((2, 8, 4), "float32")


def attention_gradient(x):
    return jax.grad(lambda x: (jax.nn.softmax(x @ x.T) @ x).sum())(x)


def broken(rig):
    step = rig.compile(lambda batch: jax.vmap(attention_gradient)(batch))
    step.lower(REAL).compile()
    rig.compare(step(SAMPLE), SAMPLE)


def fixed(rig):
    step = rig.compile(lambda batch: jax.lax.map(attention_gradient, batch))
    step.lower(REAL).compile()
    rig.compare(step(SAMPLE), SAMPLE)


SOURCES = [
    "https://github.com/erfanzar/EasyDeL/issues/78",
    "https://github.com/erfanzar/EasyDeL/issues/166",
    "https://github.com/huggingface/diffusers/issues/856",
]
STAGES = ["compile", "run"]
WORDINGS = [
    r"Ran out of memory in memory space hbm",
    r"CompileTimeHbmOom",
    r"Ran out of memory on HBM",
    r"Runtime(Buffer|Program)AllocationFailure",
    r"Error (allocating device buffer|loading program.{0,100}): Attempting to (allocate|reserve)",
    r"TPU TensorCore Hbm usage: .{1,80}exceeding available bytes",
    r"would exceed memory \(size=\d+\).{0,200}space=hbm",
    r"Total hbm usage >= ",
    r"(?#fallback)Allocation type: HLO temp",
]
SIGNS = ["step-too-large", "may-follow-shape"]
RELATED = ["hbm_out_of_memory", "unsharded_state"]
