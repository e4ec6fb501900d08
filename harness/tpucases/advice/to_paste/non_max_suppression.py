import tensorflow as tf


def non_max_suppression(boxes, scores, max_output_size, iou_threshold=0.5):
    return tf.image.non_max_suppression_padded(
        boxes, scores, max_output_size, iou_threshold, pad_to_max_output_size=True
    )
