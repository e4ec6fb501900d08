import tensorflow as tf


def unique_with_counts(x):
    size = x.shape[0]
    first = tf.argmax(tf.cast(x[:, None] == x, tf.int32), axis=1, output_type=tf.int32)
    is_first = first == tf.range(size)
    index = tf.gather(tf.cumsum(tf.cast(is_first, tf.int32)) - 1, first)
    values = tf.math.unsorted_segment_sum(tf.where(is_first, x, tf.zeros_like(x)), index, size)
    return values, index, tf.math.unsorted_segment_sum(tf.ones_like(index), index, size)
