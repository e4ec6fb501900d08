"""Invalid JPEG data or crop window, from the infeed, and then Bad hardware status from the outfeed

Cause: one image in the records cannot be decoded: it is cut short, in another format than its name says, or stored as
base64 text. The infeed stops there, and the outfeed then fails too, in words that seem to blame the chip.

Fix: run the input pipeline alone on the CPU, one record at a time, to find the image. Encode it again or drop it. A
check with `PIL.Image.open` reads only the header, and passes a file that is cut short.

Unconfirmed: one report is from a TPU. The causes come from reports of the same messages on other devices. The
outfeed's error needs a TPU, and is not reproduced here.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError"]
MATCH = r"Invalid JPEG data or crop window"


def jpegs():
    pixels = np.random.RandomState(0).randint(256, size=[64, 64, 3], dtype="uint8")
    whole = tf.image.encode_jpeg(pixels).numpy()
    return [whole, whole[: len(whole) // 2], whole]  # the second one's download was cut short


def decodes(jpeg):
    try:
        tf.image.decode_jpeg(jpeg)
    except tf.errors.InvalidArgumentError:
        return False
    return True


def image_shapes(encoded):
    return [image.shape for image in tf.data.Dataset.from_tensor_slices(encoded).map(tf.image.decode_jpeg)]


def broken(rig):
    encoded = jpegs()
    assert image_shapes(encoded) == [(64, 64, 3)] * 2


def fixed(rig):
    encoded = [jpeg for jpeg in jpegs() if decodes(jpeg)]
    assert image_shapes(encoded) == [(64, 64, 3)] * 2


SIGNS = ["may-follow-values"]
SOURCES = [
    "https://github.com/tensorflow/tpu/issues/455",
    "https://github.com/tensorflow/models/issues/9427",
    "https://github.com/zzh8829/yolov3-tf2/issues/15",
]
STAGES = ["input"]
WORDINGS = [
    r"(?#common)Invalid JPEG data or crop window",
    r"(Invalid (JPEG|PNG) data|Unable to decode bytes as JPEG|Expected image \(JPEG).{0,600}input_pipeline_task",
    r"Error recorded from infeed.{0,200}(Invalid (JPEG|PNG) data|Unable to decode bytes as|Expected image \(JPEG)",
    r"(Invalid (JPEG|PNG) data|Unknown image file format|jpeg::Uncompress failed).{0,600}(TPUReplicate"
    r"|tpu_compile_succeeded|/job:(tpu_)?worker)",
]
RELATED = ["core_halted", "records_damaged"]
