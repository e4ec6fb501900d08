"""Unknown flag in XLA_FLAGS: the process ends at a flag that is meant for the TPU

Cause: `XLA_FLAGS` is read by jaxlib, which does not know the TPU compiler's flags, and ends the process at any that it
does not know. libtpu does the same with `LIBTPU_INIT_ARGS`, when a release has dropped a flag.

Fix: put flags that begin with `--xla_tpu_` in `LIBTPU_INIT_ARGS`, before JAX starts. Remove any that the message still
names.

Cause in PyTorch/XLA: `XLA_FLAGS` is read by `torch_xla`'s own XLA, and `LIBTPU_INIT_ARGS` by libtpu. Each ends the
process at a flag that it does not know. `torch_xla` adds flags to both, which a libtpu of another release may lack.

Fix in PyTorch/XLA: put your own `--xla_tpu_` flags in `LIBTPU_INIT_ARGS`, and remove any that the message still names.
If you did not set the flag, get the libtpu that fits with `pip install torch==VERSION "torch_xla[tpu]==VERSION"`.

Cause in TensorFlow: `XLA_FLAGS` is read by TensorFlow's own XLA, and `LIBTPU_INIT_ARGS` by libtpu. Each ends the
process at a flag that it does not know.

Fix in TensorFlow: put flags that begin with `--xla_tpu_` in `LIBTPU_INIT_ARGS`, before TensorFlow is imported. Remove
any that the message still names.
"""

FRAMEWORK = "jax"
RAISES = ["ChildProcessError"]
MATCH = r"Unknown flags? in XLA_FLAGS"

FLAG = "--xla_tpu_spmd_rng_bit_generator_unsafe=true"
SUM = "import jax; assert jax.numpy.add(1, 2) == 3"


def broken(rig):
    rig.python(SUM, env={"XLA_FLAGS": FLAG})


def fixed(rig):
    rig.python(SUM, env={"LIBTPU_INIT_ARGS": FLAG})


SOURCES = ["https://github.com/jax-ml/jax/issues/15616", "https://github.com/googlecolab/colabtools/issues/4628"]
STAGES = ["start"]
WORDINGS = [
    r"Unknown flags? in XLA_FLAGS: (?!--xla_gpu)",
    r"Unknown command line flag '(xla|megascale|deepsea|tpu)_\w+'",
]
