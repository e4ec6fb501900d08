"""TPU system has already been initialized. Reinitializing the TPU can cause previously created variables to be lost

Cause: the cell that initialises the TPU ran a second time. That clears the TPU's memory, so the model and strategy
from before point at tensors that are gone.

Fix: initialise once for each process. If you do it again, to free the TPU's memory, make the strategy and the model
again too, and restore the weights from a checkpoint.

Tell apart: the warning alone is harmless if nothing from before it is used afterwards.

Tried: connecting twice to a loopback worker keeps its variables, on TensorFlow 2.1, 2.15 and 2.22. The loss comes from
the initialisation itself, which needs a chip and which the virtual TPU replaces.
"""

SOURCES = [
    "https://github.com/tensorflow/tensorflow/pull/31961",
    "https://github.com/huggingface/transformers/pull/4916",
]
DOCUMENTED_ONLY = True
STAGES = ["start"]
SIGNS = ["initialised-again"]
WORDINGS = [
    r"(?#hint)TPU system \S{0,100} ?has already been initialized",
    r"(?#hint)Reinitializing the TPU can cause previously created variables",
    r"trying to initialize the TPU system, both using the explicit API and using an initialization Op",
]
RELATED = ["tpu_not_initialized", "missing_bn_variable"]
