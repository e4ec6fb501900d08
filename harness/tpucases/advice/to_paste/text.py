import tensorflow as tf


def encoded(dataset, vectorize):
    return dataset.map(lambda text, labels: (vectorize(text), labels), num_parallel_calls=tf.data.AUTOTUNE)
