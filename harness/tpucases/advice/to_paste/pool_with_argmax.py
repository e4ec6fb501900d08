import tensorflow as tf


def max_pool_with_argmax(images, size=2):
    _, height, width, channels = images.shape
    windows = tf.reshape(tf.nn.space_to_depth(images, size), [-1, height // size, width // size, size**2, channels])
    best = tf.argmax(windows, axis=3, output_type=tf.int32)
    y = tf.range(0, height, size)[:, None, None] + best // size
    x = tf.range(0, width, size)[:, None] + best % size
    return tf.reduce_max(windows, axis=3), (y * width + x) * channels + tf.range(channels)
