import tensorflow as tf


def unravel_index(indices, dims):
    coordinates = []
    for size in reversed(dims):
        coordinates.insert(0, indices % size)
        indices //= size
    return tf.stack(coordinates)
