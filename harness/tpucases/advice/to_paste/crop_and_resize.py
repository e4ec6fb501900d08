import tensorflow as tf


def crop_and_resize(image, boxes, box_indices, crop_size):
    def weights(start, end, count, size):
        at = ((start + (end - start) * tf.linspace(0.0, 1.0, count)) * (size - 1))[..., None]
        inside = tf.cast((at >= 0) & (at <= size - 1), tf.float32)
        return inside * tf.nn.relu(1 - tf.abs(at - tf.range(size, dtype=tf.float32)))

    top, left, bottom, right = tf.split(boxes, 4, axis=1)
    rows = weights(top, bottom, crop_size[0], image.shape[1])
    columns = weights(left, right, crop_size[1], image.shape[2])
    strips = tf.einsum("byh,bhwc->bywc", rows, tf.gather(tf.cast(image, tf.float32), box_indices))
    return tf.einsum("bxw,bywc->byxc", columns, strips)
