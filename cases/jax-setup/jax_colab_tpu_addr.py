"""jax.tools.colab_tpu.setup_tpu() fails, or its module is missing

Cause: that call connected to Colab's former TPU nodes, which JAX has not supported since 0.4, and which are gone. Colab
and Kaggle now run the notebook on the TPU's own machine.

Fix: delete the call and its import. JAX finds the TPU by itself.
"""

import jax.numpy as jnp

FRAMEWORK = "jax"
RAISES = ["RuntimeError", "ModuleNotFoundError"]
MATCH = r"colab_tpu|Colab TPUs"


def broken(rig):
    import jax.tools.colab_tpu

    jax.tools.colab_tpu.setup_tpu()
    rig.compare(rig.compile(jnp.add)(1, 2), 3)


def fixed(rig):
    rig.compare(rig.compile(jnp.add)(1, 2), 3)


SIGNS = ["colab-tpu-name"]
SOURCES = [
    "https://github.com/jax-ml/jax/issues/8472",
    "https://github.com/googlecolab/colabtools/issues/4481",
    "https://github.com/googlecolab/colabtools/issues/3009",
    "https://github.com/jax-ml/jax/issues/12326",
]
STAGES = ["start"]
WORDINGS = [
    r"JAX only supports TPU VMs, not the older Colab TPUs",
    r"No module named 'jax\.tools\.colab_tpu'",
    r"jax\.tools\.colab_tpu\.setup_tpu\(\)`? was required for older JAX versions",
    r"module 'jax(\.tools)?' has no attribute '(tools|colab_tpu)'",
    r"jax/tools/colab_tpu\.py.{0,600}KeyError: 'COLAB_TPU_ADDR'",
    r"(?#fallback)(RuntimeError: (Unable to initialize backend|Backend) 'tpu_driver'|Requested backend tpu_driver)",
    r"(?#fallback)Failed to connect to remote server at address: grpc://[\w.]{1,40}:8470",
    r":8475.{0,200}/requestversion/",
    r"(?#fallback)grpc_tpu_driver.{0,30}Failed to open the gRPC driver",
    r"(?#guess)Only 1 computation per replica supported, \d+ requested",
    r"(?#fallback)(Unknown backend:?|Unable to initialize backend) 'tpu_driver'"
    r"(?!: (NOT_FOUND|Not found): Unable to find driver)",
    r"No module named 'jaxlib\.tpu_client|cannot import name 'tpu_client'",
    r"(?#guess)jaxlib\.tpu_client_extension\.\w",
]
