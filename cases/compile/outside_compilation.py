"""op isn't compilable for TPU device: enable soft_device_placement to run it on the CPU

Cause: TensorFlow's TPU bridge found an op with no TPU kernel in the step, here `CropAndResize`, and was not allowed to
move it to the host.

Fix: set `TF_XLA_FLAGS=--tf_mlir_enable_mlir_bridge=true` before importing TensorFlow, and call
`tf.config.set_soft_device_placement(True)` before the step is traced. Only the MLIR bridge moves ops by itself, and it
is off by default. Wrapping the op in `tf.compat.v1.tpu.outside_compilation` needs no flag. Each step then copies that
op's tensors to the host and back, which is slow, so moving it into `tf.data` is better where you can.

Unconfirmed: the real bridge runs here, and moves the op to the host. The program that it makes is not executed.
"""

import re

import tensorflow as tf

NEEDS = ["tensorflow>=2.16"]  # it calls the bridge by name; tried on 2.19 and 2.22
ENV = {"TF_XLA_FLAGS": "--tf_mlir_enable_mlir_bridge=true"}
WITH_COMPILER = True
RAISES = ["InvalidArgumentError", "UnknownError"]
MATCH = r"'tf\.CropAndResize' op isn't compilable for TPU device"

DEVICES = ", ".join(f'"/job:localhost/replica:0/task:0/device:{kind}:0"' for kind in ["CPU", "TPU", "TPU_SYSTEM"])


def crop(images):
    return 2 * tf.image.crop_and_resize(images + 1, [[0.0, 0.0, 0.5, 0.5]], [0], [2, 2])


def program_for_tpu():
    @tf.function
    def step(images):
        return tf.compat.v1.tpu.rewrite(crop, [images])

    module = tf.mlir.experimental.convert_function(step.get_concrete_function(tf.TensorSpec([1, 4, 4, 1])), "")
    module = re.sub(r"module attributes \{", f"module attributes {{tf.devices = [{DEVICES}], ", module, count=1)
    return tf.mlir.experimental.run_pass_pipeline(module, "tf-replicated-clustering-bridge-v2")


def broken(rig):
    tf.config.set_soft_device_placement(False)
    assert "_XlaHostComputeMlir" in program_for_tpu()


def fixed(rig):
    tf.config.set_soft_device_placement(True)
    assert "_XlaHostComputeMlir" in program_for_tpu()


SOURCES = [
    "https://github.com/tensorflow/tensorflow/blob/316f9d4d3fa8320d46db9570127d3073c3c8ed2a/"
    "tensorflow/compiler/mlir/tf2xla/internal/passes/mark_ops_for_outside_compilation.cc",
    "https://github.com/leondgarse/keras_cv_attention_models/issues/8",
]
STAGES = ["compile"]
WORDINGS = [
    r"op isn't compilable for TPU device",
    r"(?#hint)outside compile the unsupported ops to run on CPUs by enabling soft placement",
]
