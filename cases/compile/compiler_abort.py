"""The process dies while compiling for the TPU: Check failed, SIGABRT

Cause: the compiler met a program that it has no error message for, and aborted. Here it is an FFT whose length depends
on the data. On a TPU VM that kills your own process or the notebook's kernel. A remote worker dies instead, and you
see `Socket closed`.

Fix: remove the construct that the `Check failed` line hints at, most often a dynamic shape. For an FFT, zero the signal
past its end instead of cutting it, which samples its spectrum at other frequencies. `tpucases check` survives an
abort, so you can narrow the model down without a TPU.

Cause in PyTorch/XLA: the compiler met a program that it has no error message for, and aborted. It runs in your own
process, so that or the notebook's kernel dies with it.

Fix in PyTorch/XLA: call `torch_xla.sync()` after each part of the model to find the op, and write that op another way.
Try a newer `torch_xla[tpu]` with its torch. `XLA_SAVE_TENSORS_FILE=graph.txt` saves the graph for a bug report.

Cause in JAX: the compiler met a program that it has no error message for, and aborted. It runs in your own process, so
that or the notebook's kernel dies with it.

Fix in JAX: jit the parts of the step one by one to find the op, and write that op another way. Try a newer `jax[tpu]`.
`XLA_FLAGS=--xla_dump_to=FOLDER` saves the program for a bug report.
"""

import tensorflow as tf

NEEDS = ["tpu-compiler"]
SYMPTOM = "crash"
SIGNAL = "SIGABRT"
MATCH = r"fft_expander\.cc:\d+\] Check failed"


def spectrum(signal):
    return tf.abs(tf.signal.fft(tf.cast(signal, tf.complex64)))


def broken(rig):
    step = rig.compile(lambda signal, keep: spectrum(tf.boolean_mask(signal, keep)))
    assert round(float(step(tf.ones([16]), tf.range(16) < 12)[0])) == 12


def fixed(rig):
    step = rig.compile(lambda signal, keep: spectrum(tf.where(keep, signal, 0.0)))
    assert round(float(step(tf.ones([16]), tf.range(16) < 12)[0])) == 12


SIGNS = ["compiler-aborted"]
SOURCES = [
    "https://github.com/tensorflow/tpu/issues/943",
    "https://github.com/tensorflow/tensorflow/issues/49469",
]
STAGES = ["compile"]
WORDINGS = [
    r"(tpu_(?!program_group|hal|driver|platform|library|init|node|executor|chip|core|system|topology|client|util)\w+"
    r"|_expander|_emitter|llo_\w+|hlo_\w+|dynamic_padder)\.(cc|h):\d+\] Check failed",
    r"Check failed: .{0,1000}xla::jellyfish::",
    r"(lowering_util|layout_assignment|shape_util|window_util|deepsea_\w{1,40}|spmd_\w{1,40})\.cc:\d+\] Check"
    r" failed.{0,1000}(jellyfish|[Tt]pu[A-Z_:]|TPU|libtpu)",
    r"(?#fallback)SIG(ABRT|SEGV).{0,1000}(TpuCompiler_(RunHloPasses|RunBackend|Compile)|xla::jellyfish::"
    r"|TpuCompile_CompileAndBuild)",
]
RELATED = ["dynamic_dimension", "compile_error_abort", "compiler_internal_error"]
