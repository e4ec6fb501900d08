import tensorflow as tf


def lookup(queries, sorted_keys, values, default):
    place = tf.reshape(tf.searchsorted(sorted_keys, tf.reshape(queries, [-1])), tf.shape(queries))
    place = tf.minimum(place, len(sorted_keys) - 1)
    return tf.where(tf.gather(sorted_keys, place) == queries, tf.gather(values, place), default)
