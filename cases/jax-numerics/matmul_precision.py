"""A float32 matrix product is right to three digits only on a TPU

Cause: by default a TPU rounds the operands of a product or a convolution to bfloat16, whatever their type. That suits
neural networks, but results differ from the CPU's by about 1 part in 300, and solvers and tests fail. A recent
GPU rounds them too, to TensorFloat-32.

Fix: pass `precision="highest"`, or set `jax.config.update("jax_default_matmul_precision", "highest")`. It takes six
passes of the matrix unit in place of one.

Unconfirmed: the wrong digits need a chip. For a TPU this case reads the precision from the program that the TPU
compiler made, where a product with no `operand_precision` has the default one. On a GPU the digits alone decide.
"""

import re

import jax.numpy as jnp
import numpy as np

FRAMEWORK = "jax"
NEEDS = ["tpu-compiler", "or-gpu"]
SYMPTOM = "wrong-value"
MATCH = r"expected 'highest', got 'default'|expected 128\.1, got 128$"

X = np.full((128, 128), 1 + 2**-12, "float32")  # which is 1 in bfloat16 and in TensorFloat-32


def precision_of(product):
    (line,) = [line for line in product.lower(X, X).compile().as_text().splitlines() if " convolution(" in line]
    stated = re.search(r"operand_precision=\{(\w+)", line)
    return stated.group(1) if stated else "default"


def judge(rig, product):
    if rig.devices()[0].platform == "tpu":
        rig.compare(precision_of(product), "highest")
    rig.compare(product(X, X).min(), (X @ X).min())


def broken(rig):
    product = rig.compile(lambda a, b: jnp.matmul(a, b))
    judge(rig, product)


def fixed(rig):
    product = rig.compile(lambda a, b: jnp.matmul(a, b, precision="highest"))
    judge(rig, product)


SIGNS = ["rounding-matters"]
SOURCES = [
    "https://github.com/jax-ml/jax/issues/9973",
    "https://github.com/jax-ml/jax/issues/10413",
    "https://github.com/jax-ml/jax/issues/16349",
]
