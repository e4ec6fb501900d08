import tensorflow as tf


def bincount(values, bins):
    return tf.math.unsorted_segment_sum(tf.ones_like(values), values, bins)


def histogram_fixed_width(values, value_range, nbins=100):
    return bincount(tf.histogram_fixed_width_bins(values, value_range, nbins), nbins)
