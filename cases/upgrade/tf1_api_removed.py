"""AttributeError: module 'tensorflow' has no attribute 'Session', 'contrib' or 'placeholder'

Cause: the code is for TensorFlow 1, as many TPU tutorials and research repositories are. TensorFlow 2 moved those
names to `tf.compat.v1`, and removed `tf.contrib` with its `keras_to_tpu_model`.

Fix: port the code to `tf.function` and `TPUStrategy`. As a stopgap, `import tensorflow.compat.v1 as tf` brings back
all but `contrib` and, from 2.16, Estimators.
"""

import tensorflow as tf

RAISES = ["AttributeError"]
MATCH = r"module 'tensorflow' has no attribute 'Session'"


def broken(rig):
    with tf.Session() as session:
        answer = session.run(2 * tf.constant(21.0))
    assert answer == 42


def fixed(rig):
    answer = tf.function(lambda: 2 * tf.constant(21.0))().numpy()
    assert answer == 42


SIGNS = ["tf1-name"]
SOURCES = [
    "https://github.com/googlecolab/colabtools/issues/666",
    "https://github.com/tensorflow/tensorflow/issues/29791",
    "https://github.com/googlecodelabs/feedback/issues/621",
]
STAGES = ["install"]
WORDINGS = [
    r"module 'tensorflow[\w.]{0,60}' has no attribute '((Interactive)?Session|contrib|placeholder\w{0,13}|ConfigProto"
    r"|get_variable|variable_scope|\w{3,5}_default_graph|global_variables\w{0,12}|trainable_variables|gfile|logging|flags"
    r"|app|layers|GraphDef|GraphKeys|random_(normal|uniform)|truncated_normal\w{0,12}|set_random_seed|python_io|log"
    r"|to_(float|int32|int64)|enable_eager_execution|FixedLenFeature|parse_single_example|AUTO_REUSE|assign|Saver"
    r"|\w{0,16}Optimizer|SessionRunHook|get_or_create_global_step|FileWriter|disable_v2_behavior|GPUOptions)'",
    r"No module named '?tensorflow(\.compat\.v1)?\.contrib",
    r"cannot import name 'contrib' from 'tensorflow",
    r"has no attribute 'keras_to_tpu_model'",
    r"Tensorflow 1 is unsupported in Colab",
    r"tf\.placeholder\(\) is not compatible with eager execution",
    r"The Session graph is empty\. Add operations",
    r"'KerasTPUModel' object has no attribute",
    r"keras_support\.py.{0,600}object has no attribute 'target_tensors'",
    r"(?#hint)Keras support is now deprecated in support of TPU Strategy",
    r"module 'tensorflow[\w.]{0,60}' has no attribute '(VarLenFeature|parse_example|decode_raw|read_file|py_func"
    r"|random_(shuffle|crop)|get_collection|add_to_collection|(tables|local_variables)_initializer|RunOptions"
    r"|RunMetadata|disable_eager_execution|enable_resource_variables|resize_images|init_from_checkpoint"
    r"|get_global_step|(exponential|polynomial|cosine)_decay|matrix_band_part|sparse_to_dense)(?!\w)'",
    r"Dataset' object has no attribute 'make_(one_shot|initializable)_iterator'",
    r"'TPUFunction' object has no attribute|KerasTPUModel (currently does not support|cannot handle)",
    r"(sample_weight_mode|weighted_metrics|target_tensors is) not supported for TPU execution",
    r"`strategy` must have type `tf\.contrib\.tpu\.TPUDistributionStrategy",
]
RELATED = ["estimator_removed"]
