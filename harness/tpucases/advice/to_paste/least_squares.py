import tensorflow as tf


def lstsq(matrix, rhs):
    q, r = tf.linalg.qr(matrix)
    return tf.linalg.triangular_solve(r, tf.matmul(q, rhs, transpose_a=True), lower=False)
