import tensorflow as tf


def embedding_mean(table, padded_ids):
    present = tf.cast(padded_ids >= 0, table.dtype)[..., None]
    total = tf.reduce_sum(present * tf.gather(table, tf.maximum(padded_ids, 0)), axis=1)
    return tf.math.divide_no_nan(total, tf.reduce_sum(present, axis=1))
