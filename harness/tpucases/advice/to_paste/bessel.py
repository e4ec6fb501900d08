import tensorflow as tf


def bessel_i0(x):
    return tf.math.bessel_i0e(x) * tf.exp(tf.abs(x))


def bessel_i1(x):
    return tf.math.bessel_i1e(x) * tf.exp(tf.abs(x))
