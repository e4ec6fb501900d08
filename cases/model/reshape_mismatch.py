"""Input to reshape is a tensor with 27300 values, but the requested shape requires a multiple of 109

Cause: the class head has another width than the number of classes that its output is reshaped to. 27300 is 300
proposals times COCO's 91 classes, so a head from a COCO model is serving one that is configured for 109. When the
counts happen to divide there is no error, and the scores land in the wrong rows.

Fix: take only the backbone from the pretrained model, and build a new head for your own classes.

Held up: a 91-wide head that is reshaped to 109 classes gives the message of the question that started this case,
number for number. That question has no known address. The source is another report with the same cause: a YOLO head
for COCO's 80 classes, reshaped for 20.

Did not hold: the question blamed the image resizer. The head sees one row for each proposal, whatever the image's
size.

Unconfirmed: this is a small model of the Object Detection API's Faster R-CNN, and the question had no answer, so the
asker's own cause is likely but not proven.

Tell apart: this fails on the first batch, and the numbers factor into a class count or a layer's width. If only the
last batch of an epoch fails, see partial_batch. If the error names `IteratorGetNext`, the reshape is in the input
pipeline: see record_image_size.
"""

import numpy as np
import tensorflow as tf

RAISES = ["InvalidArgumentError"]
MATCH = r"Input to reshape is a tensor with 27300 values, but the requested shape requires a multiple of 109"

PROPOSALS, COCO_CLASSES, OUR_CLASSES = 300, 91, 109


def save_coco_model():
    backbone, head = tf.Variable(tf.fill([4, 8], 0.5)), tf.Variable(tf.ones([8, COCO_CLASSES]))
    return tf.train.Checkpoint(backbone=backbone, head=head).save("coco/ckpt")


def load(checkpoint, name):
    return tf.Variable(tf.train.load_variable(checkpoint, name + "/.ATTRIBUTES/VARIABLE_VALUE"))


def class_scores(backbone, head, proposals=PROPOSALS, classes=OUR_CLASSES):
    features = tf.ones([proposals, 4]) @ backbone
    features = tf.boolean_mask(features, features[:, 0] > 0)  # a detector learns its proposals' number as it runs
    with tf.name_scope("mask_rcnn_class_head"):
        return tf.reshape(features @ head, [-1, 1, classes])


def broken(rig):
    with rig.strategy().scope():
        coco = save_coco_model()
        backbone = load(coco, "backbone")
        head = load(coco, "head")
    np.testing.assert_array_equal(rig.run(class_scores, backbone, head), np.full([PROPOSALS, 1, OUR_CLASSES], 16))


def fixed(rig):
    with rig.strategy().scope():
        coco = save_coco_model()
        backbone = load(coco, "backbone")
        head = tf.Variable(tf.ones([8, OUR_CLASSES]))
    np.testing.assert_array_equal(rig.run(class_scores, backbone, head), np.full([PROPOSALS, 1, OUR_CLASSES], 16))


SIGNS = ["first-batch-does-not-fit", "may-follow-shape"]
SOURCES = ["https://github.com/qqwweee/keras-yolo3/issues/20"]
STAGES = ["run", "trace", "compile", "input"]
WORDINGS = [
    r"Input to reshape is a tensor with \d+ values, but the requested shape has \d+",
    r"Input to reshape is a tensor with \d+ values, but the requested shape requires a multiple of \d+",
    r"Cannot reshape a tensor with \d+ elements to shape",
    r"Dimension size must be evenly divisible by \d+ but is \d+ for .{0,200}Reshape",
    r"(?#common)total size of new array must be unchanged, input_shape",
    r"(?#common)in _fix_unknown_dimension.{0,600}total size of new array must be unchanged",
    r"(?#common)The total size of the tensor must be unchanged",
]
RELATED = ["partial_batch"]
