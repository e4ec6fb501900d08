"""No registered 'DebugNumericSummaryV2' OpKernel, after tf.debugging.enable_check_numerics()

Cause: that switch adds a debugging op after every op that is traced from then on, and XLA has no kernel for it. So the
error names an op that is nowhere in your model, and the call that caused it may be in another cell or file.

Fix: call `tf.debugging.disable_check_numerics()` before the step is traced. To find where a NaN starts, turn the switch
on for one eager step on the CPU, with the batch that fails.

Tell apart: the op is a debugging one. For any other, see unsupported_op.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError"]  # when run, and when only compiled
MATCH = r"No registered 'DebugNumericSummaryV2' OpKernel for '?XLA_[CGT]PU_JIT"


def loss(errors):
    return tf.reduce_mean(errors**2)


def broken(rig):
    step, errors = rig.compile(loss), tf.constant([1.0, 3.0])
    tf.debugging.enable_check_numerics()
    assert float(loss(errors)) == 5
    assert float(step(errors)) == 5


def fixed(rig):
    step, errors = rig.compile(loss), tf.constant([1.0, 3.0])
    tf.debugging.enable_check_numerics()
    assert float(loss(errors)) == 5
    tf.debugging.disable_check_numerics()
    assert float(step(errors)) == 5


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/40796",
    "https://github.com/tensorflow/tensorflow/issues/59215",
]
STAGES = ["compile"]
WORDINGS = [r"No registered '(DebugNumericSummaryV2|CheckNumericsV2)' OpKernel for '?XLA_[CGT]PU_JIT"]
RELATED = ["unsupported_op", "print_in_step"]
