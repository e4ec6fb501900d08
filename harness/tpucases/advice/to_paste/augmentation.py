import tensorflow as tf


def augmented(dataset, layers):
    def augment(images, labels):
        for layer in layers:
            images = layer(images, training=True)
        return images, labels

    return dataset.map(augment, num_parallel_calls=tf.data.AUTOTUNE)
