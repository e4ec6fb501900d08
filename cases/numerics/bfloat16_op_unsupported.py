"""Value for attr 'T' of bfloat16 is not in the list of allowed values

Cause: under the `mixed_bfloat16` policy every layer hands bfloat16 to its ops, and some ops are not defined for that
type. Image ops are the usual ones, as in augmentation layers and detection heads.

Fix: cast to float32 around that op, or give its layer `dtype="float32"`. Choose bfloat16 with the policy, never with
`set_floatx`.

Tell apart: the message lists the types that the op takes. If it names two inputs of different types, see
bfloat16_mismatch.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError", "NotFoundError"]
MATCH = r"Value for attr 'T' of bfloat16 is not in the list of allowed values"


def crop(features):
    return tf.image.crop_and_resize(features, boxes=[[0.0, 0.0, 1.0, 1.0]], box_indices=[0], crop_size=[1, 1])


def features():
    return tf.cast(tf.reshape([1.0, 2.0, 3.0, 6.0], [1, 2, 2, 1]), tf.bfloat16)


def broken(rig):
    np.testing.assert_array_equal(crop(features()), [[[[3.0]]]])


def fixed(rig):
    np.testing.assert_array_equal(crop(tf.cast(features(), tf.float32)), [[[[3.0]]]])


SOURCES = ["https://github.com/keras-team/keras/issues/17508"]
STAGES = ["trace", "input", "compile"]
WORDINGS = [
    r"Value for attr '\w{1,20}' of bfloat16 is not in the list of allowed values",
    r"has DataType bfloat16 not in list of allowed values",
    r"No OpKernel was registered to support Op '\w{1,60}' (used by|with these).{0,400}=DT_BFLOAT16",
    r"No registered '\w{1,60}' OpKernel for '?[CG]PU'? devices.{0,400}=DT_BFLOAT16",
    r"Could not find (valid )?device for node.{0,200}=DT_BFLOAT16",
    r"(?#common)(dtype|data type|[Uu]nsupported type):? (<dtype: )?'?(tf\.)?bfloat16'?>? (is )?not (supported"
    r"|understood)",
    r"No registered '(?!FakeParam)\w{1,60}' OpKernel for '?XLA_[CGT]PU_JIT.{0,400}Requested Attributes: T=DT_BFLOAT16",
    r"(?#common)([Uu]nsupported|Invalid) (data ?|d)?type:? (<dtype: )?'?(tf\.)?(bfloat16|DT_BFLOAT16)",
    r"to EagerTensor of dtype bfloat16",
    r"Unknown floatx type: bfloat16",
]
RELATED = ["bfloat16_mismatch"]
