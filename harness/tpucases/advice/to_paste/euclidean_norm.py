import tensorflow as tf


def reduce_euclidean_norm(x, axis=None, keepdims=False):
    return tf.sqrt(tf.reduce_sum(tf.square(x), axis, keepdims))
