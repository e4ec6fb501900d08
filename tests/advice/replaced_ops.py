"""Each op that a TPU refuses, beside its replacement. test_replacements.py runs these on the virtual TPU."""

import functools
import types

import numpy as np
import pytest
import tensorflow as tf

draw = np.random.default_rng(0)
IMAGES = draw.random((2, 6, 8, 3), "float32")
PROBABILITIES = draw.dirichlet(np.ones(4), (2, 7)).astype("float32")
LABELS, STEPS, LENGTHS = np.int32([[0, 1, 1], [2, 0, 0]]), np.int32([7, 5]), np.int32([3, 1])
BOXES = np.float32([[0.1, 0.1, 0.6, 0.7], [0.12, 0.1, 0.6, 0.72], [0.5, -0.2, 1.3, 0.9], [0.0, 0.8, 0.2, 0.95]])
MATRICES = draw.normal(size=(3, 4, 4)).astype("float32")
IDS = np.int32([5, 2, 5, 7, 2, 5])
TABLE = draw.normal(size=(8, 3)).astype("float32")
INDICES, VALUES = np.int32([[0, 1], [0, 6], [2, 3], [0, 0]]), np.float32([1, 2, 3, 0])
KEYS = np.int64([2, 5, 9])


def with_gradient(function):
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
            loss = tf.reduce_sum(tf.square(y))
        return y, tf.convert_to_tensor(tape.gradient(loss, x))

    return both


def padded(x, size, value=0):
    return tf.pad(x, [[0, 0]] * (len(x.shape) - 1) + [[0, size - tf.shape(x)[-1]]], constant_values=value)


def sparse(dense, keep):
    return tf.SparseTensor(np.argwhere(keep), tf.gather_nd(dense, np.argwhere(keep)), keep.shape)


def ctc_batch_cost(y):
    labels, logits = sparse(LABELS, np.arange(3) < LENGTHS[:, None]), tf.math.log(y + 1e-7)
    return tf.compat.v1.nn.ctc_loss(labels, tf.transpose(logits, [1, 0, 2]), STEPS)[:, None]


def ctc_decode(y):
    (decoded,), _ = tf.nn.ctc_greedy_decoder(tf.transpose(y, [1, 0, 2]), STEPS)
    return padded(tf.sparse.to_dense(decoded, -1), 7, -1)


def unique_with_counts(x):
    values, index, counts = tf.unique_with_counts(x)
    return padded(values, 6), index, padded(counts, 6)


def look_up(x):
    with tf.init_scope():
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(KEYS, VALUES[:3]), -1.0)
    return table.lookup(tf.cast(x, tf.int64))


def suppress(scores):
    kept, _ = tf.image.non_max_suppression_with_scores(BOXES, scores, 4)
    return padded(kept, 4), tf.size(kept)


def resizing(op, **how):
    original = with_gradient(lambda x: tf.image.resize(x, [9, 5], **how))
    return op, IMAGES, original, lambda new: with_gradient(lambda x: new.resize(x, [9, 5], **how))


# The op, an argument, a step that has the op, and that step again given the replacement's functions.
IN_THE_STEP = [
    (
        "CTCLoss",
        PROBABILITIES,
        with_gradient(ctc_batch_cost),
        lambda new: with_gradient(lambda y: new.ctc_batch_cost(LABELS, y, STEPS, LENGTHS)),
    ),
    ("CTCGreedyDecoder", PROBABILITIES, ctc_decode, lambda new: lambda y: new.ctc_greedy_decode(y, STEPS)),
    (
        "CropAndResize",
        IMAGES,
        with_gradient(lambda x: tf.image.crop_and_resize(x, BOXES, [0, 1, 1, 0], [3, 4])),
        lambda new: with_gradient(lambda x: new.crop_and_resize(x, BOXES, [0, 1, 1, 0], [3, 4])),
    ),
    resizing("ResizeBicubic", method="bicubic"),
    resizing("ScaleAndTranslate", antialias=True),
    (
        "LookupTableFindV2",
        IDS,
        look_up,
        lambda new: lambda x: new.lookup(x, KEYS.astype("int32"), VALUES[:3], -1.0),
    ),
    ("UniqueWithCounts", IDS, unique_with_counts, lambda new: new.unique_with_counts),
    ("Bincount", IDS, tf.math.bincount, lambda new: lambda x: new.bincount(x, 8)),
    (
        "HistogramFixedWidth",
        MATRICES,
        lambda x: tf.histogram_fixed_width(x, [-1.0, 1.0], 5),
        lambda new: lambda x: new.histogram_fixed_width(x, [-1.0, 1.0], 5),
    ),
    (
        "SegmentMean",
        TABLE,
        lambda x: tf.math.segment_mean(x, [0, 0, 0, 1, 1, 3, 3, 3]),
        lambda new: lambda x: new.segment_mean(x, [0, 0, 0, 1, 1, 3, 3, 3], 4),
    ),
    (
        "SparseTensorDenseMatMul",
        TABLE,
        with_gradient(lambda x: tf.sparse.sparse_dense_matmul(tf.SparseTensor(INDICES[:3], VALUES[:3], [3, 8]), x)),
        lambda new: with_gradient(lambda x: new.sparse_dense_matmul(INDICES, VALUES, 3, x)),
    ),
    (
        "SparseSegmentMean",
        TABLE,
        lambda x: tf.nn.embedding_lookup_sparse(x, sparse(LABELS, np.arange(3) < LENGTHS[:, None]), None),
        lambda new: lambda x: new.embedding_mean(x, np.int32([[0, 1, 1], [2, -1, -1]])),
    ),
    (
        "NonMaxSuppressionV5",
        np.float32([0.5, 0.9, 0.7, 0.1]),
        suppress,
        lambda new: lambda scores: new.non_max_suppression(BOXES, scores, 4),
    ),
    ("MatrixDeterminant", MATRICES, with_gradient(tf.linalg.det), lambda new: with_gradient(new.det)),
    ("LogMatrixDeterminant", MATRICES, lambda x: tuple(tf.linalg.slogdet(x)), lambda new: new.slogdet),
    (
        "MatrixSolveLs",
        TABLE,
        lambda x: tf.linalg.lstsq(x, tf.square(x), fast=False),
        lambda new: lambda x: new.lstsq(x, tf.square(x)),
    ),
    (
        "MaxPoolWithArgmax",
        IMAGES,
        lambda x: tuple(tf.nn.max_pool_with_argmax(x, 2, 2, "VALID")),
        lambda new: new.max_pool_with_argmax,
    ),
    (
        "Dilation2D",
        IMAGES,
        lambda x: tf.nn.erosion2d(x, tf.zeros([3, 3, 3]), [1] * 4, "SAME", "NHWC", [1] * 4),
        lambda new: lambda x: new.erosion2d(x, 3),
    ),
    ("EuclideanNorm", TABLE, tf.math.reduce_euclidean_norm, lambda new: new.reduce_euclidean_norm),
    ("BesselI0", TABLE, tf.math.bessel_i0, lambda new: new.bessel_i0),
    ("BesselI1", TABLE, tf.math.bessel_i1, lambda new: new.bessel_i1),
    ("UnravelIndex", IDS, lambda x: tf.unravel_index(x, [2, 4]), lambda new: lambda x: new.unravel_index(x, [2, 4])),
]


# The op, a batch, what makes the layer that has the op, and the pipeline that takes the layer out of the step.
IN_THE_PIPELINE = [
    (
        "ImageProjectiveTransformV3",
        IMAGES,
        lambda: tf.keras.layers.RandomRotation((0.1, 0.1)),
        lambda new, batches, layer: new.augmented(batches, [layer]),
    ),
    (
        "StringLower",
        np.array(["Seven five", "five!"]),
        lambda: tf.keras.layers.TextVectorization(vocabulary=["seven", "five"], output_sequence_length=2),
        lambda new, batches, layer: new.encoded(batches, layer),
    ),
]

# Advice with no code: the op, and a step that has it.
REFUSED = [
    ("ReadFile", lambda x: tf.io.decode_raw(tf.io.read_file("pixels"), tf.uint8)),
    ("EagerPyFunc", lambda x: tf.py_function(np.sort, [x], tf.int32)),
    ("RaggedRange", lambda x: tf.ragged.range(x).flat_values),
    ("SparseReduceSum", lambda x: tf.sparse.reduce_sum(sparse(x, IDS > 2))),
    ("CudnnRNN", lambda x: tf.raw_ops.CudnnRNN(input=MATRICES, input_h=MATRICES, input_c=MATRICES, params=VALUES)[0]),
    ("StringFormat", lambda x: (tf.print(x), x)[1]),
    ("RandomGamma", lambda x: tf.random.gamma([2], tf.cast(x, tf.float32))),
    ("LogUniformCandidateSampler", lambda x: tf.random.log_uniform_candidate_sampler([[1]], 1, 2, True, 8)[0]),
    ("EditDistance", lambda x: tf.edit_distance(sparse(x[None], IDS[None] > 2), sparse(x[None], IDS[None] > 5))),
]


def sampled_loss(rig):
    def drawn(labels):
        return labels, tuple(tf.random.log_uniform_candidate_sampler(labels, 1, 2, True, 8))

    def step(labels, sampled):
        given = {"sampled_values": sampled, "remove_accidental_hits": False}
        return tf.nn.sampled_softmax_loss(TABLE, tf.zeros([8]), labels, TABLE[:1], 2, 8, **given)

    return step, *next(iter(tf.data.Dataset.from_tensors(np.int64([[1]])).map(drawn)))


def recurrent(rig):
    with rig.strategy().scope():
        layer = tf.keras.layers.LSTM(2, use_cudnn=False)
        layer.build(MATRICES.shape)
    return layer.__call__, tf.constant(MATRICES)


def mapped(function):
    return lambda rig: (tf.square, next(iter(tf.data.Dataset.from_tensors(IDS).map(function))))


# By op, what makes a step and its arguments as that advice says.
AS_ADVISED = {
    "ReadFile": mapped(lambda x: tf.io.parse_tensor(tf.io.serialize_tensor(x), tf.int32)),
    "EagerPyFunc": mapped(lambda x: tf.py_function(np.sort, [x], tf.int32)),
    "RandomGamma": mapped(lambda x: tf.random.gamma([2], tf.cast(x, tf.float32))),
    "CudnnRNN": recurrent,
    "LogUniformCandidateSampler": sampled_loss,
}


def require_refusal(rig, op, step, *arguments):
    with pytest.raises((tf.errors.OpError, ValueError), match=op):
        rig.run(step, *arguments)


def require_same(rig, actual, expected):
    for one, other in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        rig.compare(one, other, tolerance=1e-3)


def try_op(rig, op, code):
    """The original is refused. The replacement compiles, and gives what the original gives on the CPU."""
    rig.strategy()
    new = types.ModuleType("pasted")
    exec(code, vars(new))
    for argument, original, replaced in (rest for name, *rest in IN_THE_STEP if name == op):
        argument = tf.constant(argument)
        require_same(rig, rig.run(replaced(new), argument), original(argument))
        require_refusal(rig, op, original, argument)
    for batch, make_layer, pipeline in (rest for name, *rest in IN_THE_PIPELINE if name == op):
        layer = make_layer()
        prepared, _ = next(iter(pipeline(new, tf.data.Dataset.from_tensors((batch, 0)), layer)))
        require_same(rig, rig.run(lambda x: x + x, prepared), 2 * layer(tf.constant(batch), training=True))
        refused = "T=DT_STRING" if batch.dtype.kind == "U" else op  # text is refused as it enters, before any op
        require_refusal(rig, refused, functools.partial(layer, training=True), tf.constant(batch))
    for original in (step for name, step in REFUSED if name == op):
        require_refusal(rig, op, original, tf.constant(IDS))
    if op in AS_ADVISED:
        step, *arguments = AS_ADVISED[op](rig)
        require_same(rig, rig.run(step, *arguments), step(*arguments))
