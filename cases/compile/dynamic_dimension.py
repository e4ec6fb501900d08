"""Compilation failure: CustomCall is not supported to have a dynamic dimension

Cause: after `boolean_mask`, `where` or `unique`, a tensor's size depends on the data. The compiler pads such tensors to
their largest size and tracks the real one, but some ops, here Cholesky, cannot work on padding. A batch of unknown size
has the same effect.

Fix: keep shapes static. Zero the unwanted rows instead of removing them, and batch with `drop_remainder=True`. Pad
sequences and images to one size.

Cause in PyTorch/XLA: after `nonzero`, `masked_select` or indexing by a mask, a tensor's size depends on the data.
`XLA_EXPERIMENTAL` keeps such a tensor on the TPU, padded to its largest size, and some ops cannot work on padding.

Fix in PyTorch/XLA: keep shapes static: zero the unwanted values with `torch.where` instead of removing them. Or unset
`XLA_EXPERIMENTAL`, at the price of a compilation for each new size.
"""

import numpy as np
import tensorflow as tf

NEEDS = ["tpu-compiler"]
RAISES = ["UnimplementedError", "XlaRuntimeError"]  # when run, and when only compiled
MATCH = r"CustomCall \"Cholesky\" is not supported to have a dynamic dimension"

ROWS, KEEP = np.diag([1.0, 2.0, 3.0]).astype("float32"), np.array([True, False, True])


def log_determinant(rows):
    gram = tf.matmul(rows, rows, transpose_b=True) + tf.eye(tf.shape(rows)[0])
    return 2 * tf.reduce_sum(tf.math.log(tf.linalg.diag_part(tf.linalg.cholesky(gram))))


def broken(rig):
    step = rig.compile(lambda rows, keep: log_determinant(tf.boolean_mask(rows, keep)))
    np.testing.assert_allclose(step(ROWS, KEEP), np.log(2 * 10), rtol=1e-2)


def fixed(rig):
    step = rig.compile(lambda rows, keep: log_determinant(tf.where(keep[:, None], rows, 0.0)))
    np.testing.assert_allclose(step(ROWS, KEEP), np.log(2 * 10), rtol=1e-2)


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/41899",
    "https://github.com/CyberZHG/keras-xlnet/issues/12",
]
STAGES = ["compile", "trace"]
WORDINGS = [
    r"is not supported to have a dynamic dimension",
    r"Dynamic (dimension( propagation)?|inferencing) on .{0,80} is not supported",
    r"Dynamic Spatial (Convolution|reduce window) is not supported",
    r"TPU.{0,100}has dynamic shape",
    r"Asked to propagate a dynamic dimension from hlo",
    r"Dynamic (shape|concatenation) is not supported",
    r"input dynamic dimension is decomposed into multiple output dynamic dimensions",
    r"Dynamic input dimension to reshape that is both splitted and combined",
    r"(dynamic_dimension_inference|dynamic_padder)\.cc:\d+\)",
    r"(does not|doesn't) support (bounded )?dynamic (dimension|shape)",
    r"(?#common)[Dd]ynamic (\w{1,20} ){0,3}(dimensions?|shapes?) (\w{1,20} ){0,4}(is|are) not (yet )?(supported"
    r"|implemented)",
    r"to the model returned by input_fn must have static shape",
    r"has dynamic shape \(should be static\)",
    r"(?#common)Reshaping a dynamic dimension",
    r"(?#common, fallback)(must (have|be) (the same|equal|compatible)|[Ii]ncompatible shapes|different"
    r" shapes).{0,200}\[(\d+,){0,4}<=\d+",
    r"(?#fallback)Shapes? (of [\w ]{1,30} )?must be fully defined.{0,400}(infeed|[Ii]nfeed|tpu_estimator)",
    r"XLA has not implemented dynamic sized slice",
    r"Dynamic input shapes are not supported with infeed queues",
    r"(?#common, fallback)(Compilation failure|UNIMPLEMENTED|Unimplemented(Error)?): .{0,120}\b[Dd]ynamic["
    r" -](dimension|shape|size|padding|reshape)",
    r"has a variable shape in a non-batch dimension|TPU models must have constant shapes",
    r"Keras-TPU integration for `tf\.data` currently requires static shapes",
    r"Shape [(\[].{1,80} must have a fixed size for dimension \d that is known",
    r"doesn't support split for the dynamic dimension|XLA can't infer the output dimension",
]
