"""DataLossError: corrupted record at 0, or truncated record, in the TFRecords that feed a TPU

Cause: a file that the input pipeline opened is not a whole TFRecord file. At offset 0 it is no such file at all, or is
compressed and read as plain. At a later offset, its writing, download or upload was cut short.

Fix: read each file of the pattern alone with `tf.data.TFRecordDataset` to find it, and write it again, closing the
writer. Pass the `compression_type` that it was written with, and keep other files out of the pattern.

Unconfirmed: the reports come from `TPUEstimator` scripts, not all of them on a TPU.
"""

import tensorflow as tf

RAISES = ["DataLossError"]
MATCH = r"corrupted record at 0"

RECORDS = [b"first", b"second", b"third"]


def write_records():
    with tf.io.TFRecordWriter("train.tfrec", options="GZIP") as writer:
        for record in RECORDS:
            writer.write(record)
    return "train.tfrec"


def broken(rig):
    records = tf.data.TFRecordDataset(write_records())
    assert [record.numpy() for record in records] == RECORDS


def fixed(rig):
    records = tf.data.TFRecordDataset(write_records(), compression_type="GZIP")
    assert [record.numpy() for record in records] == RECORDS


SIGNS = ["may-follow-values"]
SOURCES = ["https://github.com/google-research/electra/issues/72", "https://github.com/google/automl/issues/495"]
STAGES = ["input"]
WORDINGS = [
    r"(?#common)(corrupted|truncated) record at \d",
    r"(Error recorded from infeed|tpu_estimator\.py).{0,1000}(corrupted|truncated) record at \d",
    r"(corrupted|truncated) record at \d.{0,1000}(input_pipeline_task|tpu_estimator\.py)",
    r"(corrupted|truncated) record at \d.{0,600}(TPUReplicate|tpu_compile_succeeded|/job:(tpu_)?worker)",
]
RELATED = ["input_ran_out"]
