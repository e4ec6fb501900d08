"""Key: input_ids. Can't parse serialized Example, in the TFRecords that feed a TPU

Cause: a TPU needs fixed shapes, so its records are parsed with `FixedLenFeature`, and this record's feature has another
length or type, or is missing. In BERT's scripts the lengths are `max_seq_length` and `max_predictions_per_seq`, which
are given once to write the records and again to train.

Fix: print a record with `tf.train.Example.FromString`, and make the parser agree with it, or write the records again.

Unconfirmed: the reports come from `TPUEstimator` scripts, not all of them on a TPU.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError"]
MATCH = r"Key: input_ids\. +Can't parse serialized Example"


def write_records(max_seq_length):
    ids = tf.train.Feature(int64_list=tf.train.Int64List(value=range(max_seq_length)))
    with tf.io.TFRecordWriter("train.tfrec") as writer:
        writer.write(tf.train.Example(features=tf.train.Features(feature={"input_ids": ids})).SerializeToString())
    return "train.tfrec"


def read_ids(path, max_seq_length):
    features = {"input_ids": tf.io.FixedLenFeature([max_seq_length], tf.int64)}
    examples = tf.data.TFRecordDataset(path).map(lambda record: tf.io.parse_single_example(record, features))
    return [example["input_ids"].numpy() for example in examples]


def broken(rig):
    path = write_records(max_seq_length=128)
    ids = read_ids(path, max_seq_length=512)
    np.testing.assert_array_equal(ids, [np.arange(128)])


def fixed(rig):
    path = write_records(max_seq_length=128)
    ids = read_ids(path, max_seq_length=128)
    np.testing.assert_array_equal(ids, [np.arange(128)])


SIGNS = ["may-follow-values"]
SOURCES = ["https://github.com/google-research/bert/issues/1365", "https://github.com/google-research/bert/issues/283"]
STAGES = ["input"]
WORDINGS = [
    r"(?#common)Can't parse serialized Example",
    r"\(data type: \w{1,8}\) is required but could not be found.{0,1000}(input_pipeline_task|tpu_estimator\.py)",
    r"(Could not parse example input|is required but could not be found)"
    r".{0,600}(TPUReplicate|tpu_compile_succeeded|/job:(tpu_)?worker)",
]
RELATED = ["records_damaged"]
