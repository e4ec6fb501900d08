import tensorflow as tf


def slogdet(matrix):
    sign, log = 1.0, 0.0
    for size in range(matrix.shape[-1], 0, -1):  # Gaussian elimination, on the row with the largest pivot
        best = tf.argmax(tf.abs(matrix[..., 0]), axis=-1, output_type=tf.int32)
        chosen = tf.one_hot(best, size)[..., None]
        row = tf.reduce_sum(chosen * matrix, axis=-2, keepdims=True)
        sign *= tf.sign(row[..., 0, 0]) * tf.where(best == 0, 1.0, -1.0)
        log += tf.math.log(tf.abs(row[..., 0, 0]))
        rest = (matrix + chosen * (matrix[..., :1, :] - row))[..., 1:, :]
        matrix = rest[..., 1:] - rest[..., :1] / row[..., :1] * row[..., 1:]
    return sign, log


def det(matrix):
    sign, log = slogdet(matrix)
    return sign * tf.exp(log)
