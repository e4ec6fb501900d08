import tensorflow as tf


def resize(images, size, method="bilinear", antialias=False):
    def weights(old, new):
        with tf.init_scope(), tf.device("CPU"):
            return tf.image.resize(tf.eye(old)[..., None], [new, old], method, antialias=antialias)[..., 0].numpy()

    rows, columns = weights(images.shape[1], size[0]), weights(images.shape[2], size[1])
    strips = tf.einsum("yh,bhwc->bywc", rows, tf.cast(images, tf.float32))
    return tf.einsum("xw,bywc->byxc", columns, strips)
