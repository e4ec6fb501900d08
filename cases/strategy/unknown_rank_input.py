"""input tensor to TPUStrategy.run() has unknown rank, which is not allowed

Cause: `tf.image.decode_image`, `tf.py_function`, `tf.io.parse_tensor` and a generator with no signature give tensors
whose shape TensorFlow cannot infer. A TPU must know each input's rank before it compiles the step. On other devices
the error comes later, from the first op or layer that asks for the shape.

Fix: state the shape in the input pipeline, with `tf.ensure_shape` or `tf.reshape`.
"""

import tensorflow as tf

RAISES = ["ValueError"]
MATCH = r"has unknown rank, which is not allowed|'images' contains no shape"  # a TPU, and the other devices


def decoded_images():
    png = tf.image.encode_png(tf.fill([4, 4, 3], tf.constant(9, tf.uint8)))
    return tf.data.Dataset.from_tensors(png).map(lambda file: tf.cast(tf.image.decode_image(file), tf.float32))


def brightness(strategy, images):
    images = iter(strategy.experimental_distribute_dataset(images.repeat().batch(64, drop_remainder=True)))
    run = getattr(strategy, "run", None) or strategy.experimental_run_v2  # its name before TensorFlow 2.2

    @tf.function
    def step():
        return run(lambda batch: tf.reduce_mean(tf.image.resize(batch, [2, 2])), (next(images),))

    return float(strategy.experimental_local_results(step())[0])


def broken(rig):
    strategy = rig.strategy()
    images = decoded_images()
    assert brightness(strategy, images) == 9


def fixed(rig):
    strategy = rig.strategy()
    images = decoded_images().map(lambda image: tf.ensure_shape(image, [4, 4, 3]))
    assert brightness(strategy, images) == 9


SOURCES = [
    "https://github.com/tensorflow/tensorflow/issues/24520",
    "https://github.com/tensorflow/tensorflow/issues/99318",
]
STAGES = ["trace"]
WORDINGS = [
    r"to TPUStrategy\.run\(\) has unknown rank",
    r"Cannot take the length of [Ss]hape with unknown rank",
    r"as_list\(\) is not defined on an unknown TensorShape",
    r"Cannot iterate over a shape with unknown rank",
    r"'images' contains no shape",
    r"Input has undefined rank",
    r"is incompatible with the layer: its rank is undefined",
    r"Shape <unknown> must be a known shape",
    r"has unknown rank, which is not allowed",
]
RELATED = ["py_function_input", "dynamic_dimension"]
