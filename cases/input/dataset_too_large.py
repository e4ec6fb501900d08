"""Cannot create a tensor proto whose content is larger than 2GB, or Failed to serialize message

Cause: `from_tensor_slices`, and `fit` on NumPy arrays, make the whole array one constant. In a graph, or on its way
to a remote TPU worker, that constant is one protocol buffer, which holds at most 2 GB.

Fix: read the data from files, such as TFRecords. A remote worker needs them in a bucket.

Cause in PyTorch/XLA: one protocol buffer holds at most 2 GB. The graph is one, and under the old XRT runtime so is each
transfer to the TPU.

Fix in PyTorch/XLA: keep the dataset on the host, and move one batch at a time. End each step with `torch_xla.sync()`,
and split any tensor of 2 GB or more.

Cause in JAX: an array that a jitted function closes over becomes a constant of the program. The program is one protocol
buffer, which holds at most 2 GB.

Fix in JAX: pass the weights and the data to the jitted function as arguments.

Unconfirmed: this provokes the limit where the graph is built, which takes no memory. `Failed to serialize message`
and `Unable to parse tensor proto` are what reports show when the array is sent to a worker.
"""

import numpy as np
import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"Cannot create a tensor proto whose content is larger than 2GB"

ROWS, WIDTH = 2**21 + 1, 1024


def saved_rows():
    rows = np.memmap("rows.bin", "uint8", "w+", shape=(ROWS, WIDTH))  # a sparse file: it takes no room
    rows[0] = 3
    rows.flush()
    return rows


def first_total(make_dataset):
    return int(tf.function(lambda: tf.reduce_sum(tf.cast(next(iter(make_dataset())), tf.int32)))())


def broken(rig):
    rows = saved_rows()
    assert first_total(lambda: tf.data.Dataset.from_tensor_slices(rows)) == 3 * WIDTH


def fixed(rig):
    records = tf.data.FixedLengthRecordDataset(str(saved_rows().filename), WIDTH)
    assert first_total(lambda: records.map(lambda row: tf.io.decode_raw(row, tf.uint8))) == 3 * WIDTH


SIGNS = ["may-follow-count"]
SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/34321",
    "https://github.com/tensorflow/tensorflow/issues/34041",
]
STAGES = ["input"]
WORDINGS = [
    r"Cannot create a tensor proto whose content is larger than 2GB",
    r"(?#common)Failed to serialize message",
    r"Unable to parse tensor proto",
    r"GraphDef cannot be larger than 2GB",
    r"(tensorflow|xla)\.[\w.]{1,60} exceed(ed|s) maximum protobuf size of 2GB",
    r"Cannot encode a Tensor that exceeds the 2GB protobuf limit",
    r"The transfer size is larger than the protobuf limit",
    r"(?#common)Tried to convert .{1,60} to a tensor and failed.{0,60}2GB",
    r"Cannot serialize protocol buffer of type tensorflow\.\w{1,40} as the serialized size",
    r"(?#common)(Sent|Received) message larger than max \(\d+ vs\. 2147483647\)",
    r"in _as_graph_def.{0,300}DecodeError: Error parsing message",
]
RELATED = ["worker_local_files", "host_out_of_memory"]
