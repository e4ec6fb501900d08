"""FailedPreconditionError: The TPU system has not been initialized

Cause: work reached the TPU before `initialize_tpu_system`, or after the TPU restarted and lost its state. Maintenance,
preemption and a crash of the worker all restart it.

Fix: call `tf.tpu.experimental.initialize_tpu_system(resolver)` once, before you make the strategy. After a restart,
connect and initialise again, and restore the last checkpoint.

Cause in PyTorch/XLA: under the old XRT runtime, the TPU worker restarted and lost its state. Maintenance, preemption
and a crash all restart it.

Fix in PyTorch/XLA: start all processes again, from the last checkpoint. A current `torch_xla[tpu]` on a TPU VM has no
such worker.

Tell apart: at the first step, the call is missing. In the middle of training, the TPU restarted.

Tried: a step sent to tensorflow-tpu 2.19.1 with no initialisation. With no chip it fails earlier, on the number of
TPU devices. The virtual TPU replaces the initialisation, so it cannot give this error either.
"""

SOURCES = ["https://github.com/tensorflow/tensorflow/issues/43707", "https://github.com/pytorch/xla/pull/1003"]
DOCUMENTED_ONLY = True
STAGES = ["start", "run", "save"]
SIGNS = ["not-initialised"]
WORDINGS = [
    r"The TPU system has not been initialized",
    r"Try initializing the TPU system",
    r"initialize_tpu_system is not supported within tf\.functions",
    r"Resource \w{1,20}/tpu_(mesh_\w{1,20}|compilation_cache|pod_state)/\S{1,100} does not exist",
    r"Could not find resource: ?\w{1,20}/tpu_(mesh_\w{1,20}|compilation_cache|pod_state)",
]
RELATED = ["context_id"]
