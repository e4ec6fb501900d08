import tensorflow as tf


def transform(images, transforms, interpolation="nearest", fill_mode="constant", output_shape=None, fill_value=0.0):
    """One image or a batch. Each transform is eight numbers, which map a point of the output to one of the input."""
    images = tf.convert_to_tensor(images)
    batch = {2: (None, ..., None), 3: (None, ...), 4: (...,)}[images.shape.rank]
    outputs = tf.raw_ops.ImageProjectiveTransformV3(
        images=images[batch],
        transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(images[batch])[1:3] if output_shape is None else output_shape,
        fill_value=tf.cast(fill_value, tf.float32),
        interpolation=interpolation.upper(),
        fill_mode=fill_mode.upper(),
    )
    if output_shape is None:  # a TPU needs the static shape, which the op may lose
        outputs = tf.ensure_shape(outputs, images[batch].shape)
    return outputs[tuple(0 if part is None else part for part in batch)]


def rotate(images, angles, interpolation="nearest", fill_mode="constant", fill_value=0.0):
    """Anticlockwise about the centre, in radians."""
    first = 1 if len(images.shape) == 4 else 0
    y, x = tf.unstack(tf.cast(tf.shape(images)[first : first + 2] - 1, tf.float32) / 2, 2)
    angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    rows = [cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y), zero, zero]
    return transform(images, tf.stack(rows, 1), interpolation, fill_mode, fill_value=fill_value)


def translate(images, translations, interpolation="nearest", fill_mode="constant", fill_value=0.0):
    """By [right, down], in pixels."""
    right, down = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    one, zero = tf.ones_like(right), tf.zeros_like(right)
    rows = [one, zero, -right, zero, one, -down, zero, zero]
    return transform(images, tf.stack(rows, 1), interpolation, fill_mode, fill_value=fill_value)
