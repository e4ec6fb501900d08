"""A lookup table, iterator or summary writer inside the step: arg_shape.handle_type != DT_INVALID

Cause: the only state that a compiled step can use is variables. A table, a dataset's iterator and a summary writer
live on the host, and have no shape or kernel on a TPU. `TextVectorization`, `StringLookup` and `IntegerLookup` hold
tables.

Fix: look up in the input pipeline, call `next` outside `strategy.run`, and write summaries from the values that the
step returns. Under `TPUEstimator`, write them in a `host_call`.

Unconfirmed: the `RET_CHECK` is what TensorFlow's rewrite for a TPU says in reports. XLA alone names the op instead.
"""

import tensorflow as tf

RAISES = ["InvalidArgumentError", "ValueError", "InternalError"]
MATCH = r"No registered 'LookupTableFindV2' OpKernel|handle_type != DT_INVALID"


def class_weights():
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([7, 9], [1.0, 4.0]), default_value=0.0)


def broken(rig):
    step = rig.compile(lambda labels: tf.reduce_sum(table.lookup(labels)))
    table = class_weights()
    batches = tf.data.Dataset.from_tensors([7, 9, 9])
    assert float(step(next(iter(batches)))) == 9


def fixed(rig):
    step = rig.compile(lambda weights: tf.reduce_sum(weights))
    table = class_weights()
    batches = tf.data.Dataset.from_tensors([7, 9, 9]).map(table.lookup)
    assert float(step(next(iter(batches)))) == 9


SOURCES = [
    "https://github.com/google-research/simclr/issues/148",
    "https://github.com/tensorflow/tensorflow/issues/52391",
    "https://github.com/tensorflow/tensorflow/issues/37568",
]
STAGES = ["compile"]
WORDINGS = [
    r"arg_shape\.handle_type != DT_INVALID",
    r"No registered '(LookupTable\w{1,12}|(Mutable)?HashTable(V2)?|IteratorGetNext\w{0,10}|Write\w{0,12}Summary"
    r"|SummaryWriter|CreateSummaryFileWriter)' OpKernel for '?XLA_[CGT]PU_JIT",
    r"Trying to access resource (using the wrong type|\S{1,200} (\(defined @.{0,300})?located in device)",
    r"Please use tf\.contrib\.summary instead of tf\.summary inside of host_calls",
    r"(?#fallback)MakeErrorStream::Impl::GetStatus\(\).{0,40}DistributedTPURewritePass::GetArgAndRetvalShapes",
    r"as input to '\S{0,200}MergeSummary' because '\S{1,200}' is in a while loop",
    r"next\(iterator\) should be called from outside of replica_fn",
]
RELATED = ["unsupported_op", "outside_compilation"]
