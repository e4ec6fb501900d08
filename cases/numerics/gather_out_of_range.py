"""An embedding or tf.gather with an id past its table gives a wrong row under XLA, and no error

Cause: a compiled step cannot raise, so XLA moves an index that is out of range to the nearest row. On a CPU the same
lookup fails with `indices[1] = 3 is not in [0, 3)`. The usual reason is a table sized without the padding or the
unknown token, and then that token shares the last word's row.

Fix: give the table one row more than the largest id. Check the ids in the input pipeline, where an assertion works.

Unconfirmed: the row here is the one that XLA picks on a CPU. Which row a TPU picks has not been seen.
"""

import tensorflow as tf

SYMPTOM = "wrong-value"
MATCH = r"expected \[10, 30\], got \[10, 20\]"

IDS = [1, 3]  # of three words, counted from 1 because 0 is the padding


def embed(rows):
    return lambda ids: tf.gather(10 * tf.range(rows, dtype=tf.float32), ids)


def broken(rig):
    step = rig.compile(embed(rows=3))
    rig.compare(step(tf.constant(IDS)), [10.0, 30.0])


def fixed(rig):
    step = rig.compile(embed(rows=max(IDS) + 1))
    rig.compare(step(tf.constant(IDS)), [10.0, 30.0])


SIGNS = ["index-past-table", "may-follow-values"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/115254",
    "https://github.com/tensorflow/tensorflow/issues/61865",
]
