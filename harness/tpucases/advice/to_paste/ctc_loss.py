import tensorflow as tf


def ctc_batch_cost(y_true, y_pred, input_length, label_length):
    loss = tf.nn.ctc_loss(
        labels=tf.cast(y_true, tf.int32),
        logits=tf.math.log(y_pred + 1e-7),
        label_length=tf.cast(tf.reshape(label_length, [-1]), tf.int32),
        logit_length=tf.cast(tf.reshape(input_length, [-1]), tf.int32),
        logits_time_major=False,
        blank_index=-1,
    )
    return loss[:, None]
