"""AttributeError: 'PerReplica' object has no attribute 'numpy'

Cause: `strategy.run` and a distributed dataset give one tensor for each core, in a `PerReplica` container. With one
device they give a plain tensor, so the same code works on a CPU or a single GPU.

Fix: combine the parts before you use them. `strategy.reduce` sums or averages them, and
`strategy.experimental_local_results` gives them as a tuple, which `tf.concat` can join.
"""

import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"'PerReplica' object has no attribute 'numpy'"


def losses(strategy):
    run = getattr(strategy, "run", None) or strategy.experimental_run_v2  # its name before TensorFlow 2.2

    @tf.function
    def step():
        return run(lambda: tf.constant(3.0))

    return step()


def broken(rig):
    strategy = rig.strategy(replicas=2)
    loss = losses(strategy)
    assert loss.numpy() == 3.0


def fixed(rig):
    strategy = rig.strategy(replicas=2)
    loss = strategy.reduce(tf.distribute.ReduceOp.MEAN, losses(strategy), axis=None)
    assert loss.numpy() == 3.0


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/44973",
    "https://github.com/TensorSpeech/TensorFlowTTS/issues/309",
]
STAGES = ["trace"]
WORDINGS = [
    r"'PerReplica' object (has no attribute|is not (subscriptable|iterable|callable)|cannot be|does not support)",
    r"(type\(s\) for \S{1,4}|between instances of) ('[\w.]{1,60}' and )?'PerReplica'",
    r"(not|of type|passed to) '?PerReplica('|\.__format__| has no len)",
    r"unsupported type \(<class '[\w.]{1,80}PerReplica'>\)",
    r"(Failed to convert (elements of|object of type)|Attempt to convert a value) \S{0,60} ?\S{0,60}PerReplica",
    r"you are using a PerReplica object while not inside a replica context",
    r"(?#fallback)(Type|Value)Error: (?!Flattening|in user code|in converted code).{0,120}\bPerReplica\b",
]
