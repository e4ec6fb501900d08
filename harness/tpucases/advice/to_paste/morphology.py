import tensorflow as tf


def dilation2d(images, size):
    return tf.nn.max_pool2d(images, size, strides=1, padding="SAME")


def erosion2d(images, size):
    return -dilation2d(-images, size)
