import tensorflow as tf


def segment_mean(data, segment_ids, num_segments):
    return tf.math.unsorted_segment_mean(data, segment_ids, num_segments)
