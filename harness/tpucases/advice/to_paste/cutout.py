import tensorflow as tf


def cutout(images, mask_size, offset=(0, 0), constant_values=0):
    """Fill a box of an even height and width. `offset` is its centre, as [row, column] or one such for each image."""
    half = tf.broadcast_to(tf.cast(mask_size, tf.int32), [2]) // 2
    centres = tf.reshape(tf.cast(offset, tf.int32), [-1, 2])
    away = [tf.range(tf.shape(images)[1 + axis]) - centres[:, axis, None] for axis in (0, 1)]
    rows, columns = [(-half[axis] <= away[axis]) & (away[axis] < half[axis]) for axis in (0, 1)]
    return tf.where(rows[:, :, None, None] & columns[:, None, :, None], tf.cast(constant_values, images.dtype), images)


def random_cutout(images, mask_size, constant_values=0, seed=None):
    """The box lies wholly inside the image."""
    shape, half = tf.shape(images), tf.broadcast_to(tf.cast(mask_size, tf.int32), [2]) // 2
    room = tf.cast(shape[1:3] - 2 * half, tf.float32)
    centres = half + tf.cast(tf.random.uniform([shape[0], 2], seed=seed) * room, tf.int32)
    return cutout(images, mask_size, centres, constant_values)
