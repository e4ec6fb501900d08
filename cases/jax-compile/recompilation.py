"""Every step is slow, because every step compiles

Cause: JAX compiles a function again for each new shape and each new static argument. A TPU takes seconds or minutes to
compile a step that runs in milliseconds, so batches of varying length leave it idle. Nothing is printed.

Fix: pad each batch to one length, or to a few, and mask the padding. `JAX_LOG_COMPILES=1` prints each compilation, and
`JAX_EXPLAIN_CACHE_MISSES=1` says what changed.

Cause in PyTorch/XLA: PyTorch/XLA compiles again whenever a step's graph differs: by a new shape, by indexing with a
mask, or by a loop of another length. A compilation takes seconds or minutes.

Fix in PyTorch/XLA: pad each batch to one length, or to a few, pass `drop_last=True`, and use `torch.where` in place of
masks and branches. `PT_XLA_DEBUG_LEVEL=2` prints the cause and the Python line of each compilation.
"""

import jax
import numpy as np

FRAMEWORK = "jax"
SYMPTOM = "wrong-value"
MATCH = r"expected 1, got 5"

SENTENCES = [np.ones(length, "float32") for length in (3, 5, 8, 13, 21)]


def compilations_for(step, batches):
    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    assert [float(step(batch)) for batch in batches] == [3, 5, 8, 13, 21]
    return events.count("/jax/core/compile/backend_compile_duration")


def broken(rig):
    batches = SENTENCES
    rig.compare(compilations_for(rig.compile(lambda tokens: tokens.sum()), batches), 1)


def fixed(rig):
    batches = [np.pad(sentence, (0, 32 - len(sentence))) for sentence in SENTENCES]
    rig.compare(compilations_for(rig.compile(lambda tokens: tokens.sum()), batches), 1)


SOURCES = [
    "https://github.com/google-deepmind/tapnet/issues/44",
    "https://github.com/pytorch/xla/issues/1509",
    "https://github.com/pytorch/xla/blob/v2.9.0/docs/source/learn/troubleshoot.md",
]
STAGES = ["run", "compile"]
WORDINGS = [
    r"(?#hint)TRACING CACHE MISS",
    r"(?#hint)pt-xla-profiler: CompileTime too (frequent|slow)",
    r"(?#hint)re-tracing function .{1,200} for `jit`, but 'no_tracing' is set",
]
SIGNS = ["recompiles"]
