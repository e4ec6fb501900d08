import tensorflow as tf


def sparse_dense_matmul(indices, values, rows, dense):
    row, column = tf.unstack(tf.cast(indices, tf.int32), axis=1)
    return tf.math.unsorted_segment_sum(values[:, None] * tf.gather(dense, column), row, rows)
