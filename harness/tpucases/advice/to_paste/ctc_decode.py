import tensorflow as tf


def ctc_greedy_decode(y_pred, input_length):
    steps, blank = y_pred.shape[1], y_pred.shape[2] - 1
    best = tf.argmax(y_pred, axis=-1, output_type=tf.int32)
    previous = tf.pad(best, [[0, 0], [1, 0]], constant_values=blank)[:, :-1]
    keep = (best != blank) & (best != previous) & tf.sequence_mask(input_length, steps)
    place = tf.where(keep, tf.cumsum(tf.cast(keep, tf.int32), axis=1) - 1, -1)
    return tf.reduce_sum(tf.one_hot(place, steps, dtype=tf.int32) * (best + 1)[..., None], axis=1) - 1
