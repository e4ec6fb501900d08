"""For each rewrite of the table, old code that uses each of its members. name_trials/proving.py has what it calls.

`$` stands for the member's old name, and `@` for its arguments.
"""

from typing import NamedTuple


class Old(NamedTuple):
    release: str | None  # None if no release on the package index still runs it
    code: str  # its last line is the value that is compared
    arguments: dict[str, str] = {}  # noqa: RUF012 - by members. "" is for all others.


def on_tensors(module, arguments):
    return Old("2.15.1", f"{INPUT}through_model(x, {module}.$(@))", arguments)


INPUT = "x = tf.keras.Input((3, 4))\n"
K = "tf.keras.backend"
PREPROCESSING = "from tensorflow.keras.layers.experimental import preprocessing\n"
ADDONS = "import tensorflow_addons as tfa\n"
MODEL = "model = tf.keras.Sequential(layers())\nmodel.compile('sgd', 'mse')\nstart(model)\n"
PJIT = "from jax.experimental.pjit import pjit\nfrom jax.sharding import PartitionSpec as P\n"
OF_AXES = {"": "x, axis=[1, 2], keepdims=True", "max sum reduce_max reduce_sum": "x, 1", "any all": "x > 0, -1"}
OF_PAIRS = {"": "x, x[:, ::-1]", "pow": "x, 2"}

OLD = {
    # Keras
    "lr": Old("1.15.5", "stepped(tf.keras.optimizers.$(lr=0.05))"),
    "lr_of_rmsprop": Old("1.15.5", "stepped(tf.keras.optimizers.RMSprop(lr=0.05, epsilon=1e-20))"),
    "lr_of_others": Old(
        "2.15.1", "rate = float(tf.keras.optimizers.$(lr=0.25).learning_rate)\n(rate == 0.25) != IS_OLD"
    ),
    "legacy_optimizer": Old(
        "2.15.1",
        "from tensorflow.keras.optimizers.legacy import $\nstepped($()), stepped($(@))",
        {"Adam": "lr=0.05, beta_1=0.5, amsgrad=True", "SGD": "0.05, momentum=0.5, clipnorm=0.1", "": "0.05"},
    ),
    "legacy_rmsprop": Old("2.15.1", "stepped(tf.keras.optimizers.legacy.RMSprop(0.05, 0.5, 0.25, 1e-3))"),
    "fit_generator": Old(
        "2.15.1", f"{MODEL}model.fit_generator(batches(), 3, 2, 0, None, batches(), 1, workers=1)\nmodel.get_weights()"
    ),
    "generator_methods": Old(
        "2.15.1", f"{MODEL}model.$(generator=batches(), steps=2), model.$(batches(), 2, verbose=0)"
    ),
    "workers": Old("2.15.1", f"{MODEL}model.fit(X, Y, verbose=0, $=@)\nmodel.get_weights()", {"": "1"}),
    "steps_per_execution": Old(
        "2.4.4",
        f"{MODEL}model.compile('sgd', 'mse', experimental_steps_per_execution=2)\n"
        "model.fit(X, Y, batch_size=2, shuffle=False, verbose=0)\nmodel.get_weights()",
    ),
    "metric_reset_states": Old("2.15.1", "mean = tf.keras.metrics.Mean()\nmean(X)\nmean.reset_states()\nmean(Y)"),
    "policy": Old(
        "2.4.4",
        "from tensorflow.keras.mixed_precision import experimental as mixed_precision\n"
        "mixed_precision.set_policy(mixed_precision.Policy('mixed_bfloat16'))\n"
        "found = mixed_precision.global_policy().name, tf.keras.layers.Dense(1)(X).dtype.name\n"
        "mixed_precision.set_policy(policy='float32')\nfound",
    ),
    "preprocessing_layer": Old(
        "2.15.1",
        f"{PREPROCESSING}preprocessing.$(@)",
        {
            "Rescaling": "0.5, -1)(IMAGES",
            "Resizing CenterCrop": "5, 4)(IMAGES",
            "Normalization": "mean=0.5, variance=4.0)(X",
            "Discretization": "[-0.5, 0.25])(X",
            "CategoryEncoding": "4, output_mode='one_hot')(IDS",
            "Hashing": "7)(IDS",
            "IntegerLookup": "vocabulary=[1, 3])(IDS",
            "StringLookup TextVectorization": "vocabulary=['c'])(tf.constant(['a', 'c'])",
        },
    ),
    "augmentation_layer": Old(
        "2.15.1",
        f"{PREPROCESSING}preprocessing.$(@)(100 + 50 * IMAGES[..., :3], training=True)",
        # A range of one value leaves nothing to chance.
        {
            "": "(0.1, 0.1)",
            "RandomTranslation": "(0.2, 0.2), (0.1, 0.1)",
            "RandomCrop": "7, 9",
            "RandomContrast": "1e-9",
        },
    ),
    "random_flip": Old("2.15.1", f"{PREPROCESSING}outcomes(preprocessing.RandomFlip('horizontal'))"),
    "experimental_layers": Old("2.15.1", "own = tf.keras.layers.experimental.preprocessing\nown.Rescaling(2)(X)"),
    "sync_batch_normalization": Old(
        "2.15.1", "on_replicas(lambda: tf.keras.layers.experimental.SyncBatchNormalization(-1, 0.5, center=False))"
    ),
    "fused": Old("2.15.1", "tf.keras.layers.BatchNormalization(fused=True)(IMAGES, training=True)"),
    "cosine_decay": Old("2.15.1", "[tf.keras.experimental.$(0.1, 5, alpha=0.1)(step) for step in range(12)]"),
    "backend": Old("2.15.1", "from keras import backend as K\nK.$(*for_backend('$'))"),
    "to_categorical": Old(
        "2.9.3",
        "from keras.utils import np_utils\nrows = np_utils.to_categorical(y=IDS, num_classes=4)\n"
        "rows, rows.dtype.name == ('float32' if IS_OLD else 'float64')",
    ),
    "relu_alpha": Old("2.15.1", "tf.keras.activations.relu(tf.constant(X), alpha=0.25)"),
    "only_in_tf_keras": Old(
        "2.15.1",
        "import keras\nkeras.preprocessing.$(@)",
        {"": "rescale=0.5).standardize(X.copy()", "text.Tokenizer": "oov_token='?').texts_to_sequences([]"},
    ),
    "one_metric": Old(
        "2.15.1",
        f"{MODEL}model.compile('sgd', 'mse', $=tf.keras.metrics.MeanAbsoluteError())\n"
        "model.evaluate(X, Y, sample_weight=abs(X[:, 0]), verbose=0)[1]",
    ),
    "lr_attribute": Old(
        "2.15.1",
        f"{MODEL}model.optimizer.lr = 50 * model.optimizer.lr.numpy()\nmodel.optimizer.lr, stepped(model.optimizer)",
    ),
    "set_value": Old("2.15.1", f"{MODEL}{K}.set_value(model.optimizer.learning_rate, 0.5)\nstepped(model.optimizer)"),
    "load_options": Old(
        "2.15.1",
        f"{MODEL}model.save('model.h5')\nlocal = tf.saved_model.LoadOptions(experimental_io_device='/job:localhost')\n"
        "tf.keras.models.load_model('model.h5', compile=False, options=local)(X)",
    ),
    # Functions on Keras tensors
    "backend_unary": on_tensors(K, {"": "x", "log": "x + 2"}),
    "backend_sqrt": on_tensors(K, {"": "x=x + 2"}),
    "backend_binary": on_tensors(K, OF_PAIRS),
    "backend_reduction": on_tensors(K, OF_AXES),
    "backend_last_axis": on_tensors(K, {"": "x"}),
    "backend_concatenate": Old("2.15.1", f"{INPUT}through_model(x, {K}.concatenate(tensors=[x, 2 * x]))"),
    "stack": Old("2.15.1", f"{INPUT}through_model(x, {K}.stack([x, 2 * x]) + tf.stack(values=[x, x], name='a'))"),
    "tf_matmul": Old("2.15.1", f"{INPUT}through_model(x, tf.matmul(x, tf.keras.layers.Permute((2, 1))(x)))"),
    "backend_index": Old(
        "2.15.1",
        f"{INPUT}value, kind, shape = through_model(x, {K}.$(x))\n"
        "value, kind == ('int64' if IS_OLD else 'int32'), shape",
    ),
    "backend_first_axis": on_tensors(K, {"squeeze": "x[:, :1], 1", "cumsum": "x"}),
    "backend_shaping": on_tensors(
        K,
        {"reshape": "x, shape=(-1, 12)", "permute_dimensions": "x, pattern=(0, 2, 1)", "tile": "x, n=[1, 2, 1]"}
        | {"cast": "3 * x, 'int32'"},
    ),
    "backend_clip": on_tensors(K, {"": "x, -0.5, max_value=0.25"}),
    "backend_repeat_elements": on_tensors(K, {"": "x, rep=2, axis=1"}),
    "tf_unary": on_tensors("tf.math", {"": "x, name='named'", "log sqrt rsqrt": "x + 2"}),
    "tf_like": on_tensors("tf", {"": "x"}),
    "tf_activation": on_tensors("tf.nn", {"": "9 * x"}),
    "tf_softmax": on_tensors("tf.nn", {"softmax": "x", "": "logits=x, axis=1"}),
    "tf_binary": on_tensors("tf", OF_PAIRS),
    "tf_reduction": on_tensors("tf.math", OF_AXES),
    "tf_concat": on_tensors("tf", {"": "values=[x, 2 * x], axis=-1, name='named'"}),
    "tf_with_axis": on_tensors("tf", {"expand_dims": "x, -1", "": "x[:, :1], axis=[1]"}),
    "tf_shaping": on_tensors(
        "tf",
        {"reshape": "x, shape=[-1, 12]", "transpose": "x, perm=[0, 2, 1]", "tile": "x, multiples=[1, 2, 1]"}
        | {"cast": "3 * x, dtype=tf.int32"},
    ),
    "tf_clip": on_tensors("tf", {"": "x, clip_value_min=-0.5, clip_value_max=0.25"}),
    # TensorFlow
    "experimental_run_v2": Old(
        "1.15.5",
        "strategy = tf.distribute.MirroredStrategy(CPUS, tf.distribute.ReductionToOneDevice())\n"
        "strategy.experimental_local_results(strategy.experimental_run_v2(by_replica, (tf.constant(X),)))",
    ),
    "contrib_resolver": Old("1.15.5", "tf.contrib.cluster_resolver.TPUClusterResolver('grpc://localhost:1').master()"),
    "contrib_data": Old(
        "1.15.5",
        "list(tf.data.Dataset.range(4).apply(tf.contrib.data.$(@)))",
        {"map_and_batch": "lambda n: n * n, 2", "": "lambda n: tf.data.Dataset.range(n, n + 3), cycle_length=2"},
    ),
    "v1_logging": Old(
        "1.15.5", "logged(lambda: tf.logging.$@)", {"": "('%s', 1)", "set_verbosity": "(30)", "INFO ERROR": ""}
    ),
    "v1_io": Old(
        "1.15.5",
        "make_files()\ntf.$(@)",
        {
            "gfile.GFile gfile.Open": "'a/text').read(",
            "gfile.Glob": "'a/t*'",
            "gfile.MakeDirs": "'a/b') or os.path.isdir('a/b'",
            "gfile.Exists gfile.ListDirectory": "'a'",
            "python_io.TFRecordWriter": "'records').close() or os.path.isfile('records'",
            "FixedLenFeature": "[4], tf.float32).shape.count(4",
            "parse_single_example": "record(), {'x': tf.io.FixedLenFeature([4], tf.float32)}",
        },
    ),
    "reduction_keywords": Old(
        "1.15.5", "tf.reduce_sum(X, $=@), tf.math.reduce_max(X, $=@)", {"": "1", "keep_dims": "True"}
    ),
    "axis_keyword": Old(
        "1.15.5", "tf.$=@)", {"": "0, input=X[:1]", "nn.softmax(dim nn.log_softmax(dim": "0, logits=X"}
    ),
    # tensorflow-addons
    "addons_decoupled_decay": Old(
        "2.15.1",
        f"{ADDONS}rate = 0.05\nstepped(tfa.optimizers.$(0.01 + 0.01, rate * 2, @)), stepped(tfa.optimizers.$(0.02))",
        {"AdamW": "beta_2=0.875", "SGDW": "momentum=0.5"},  # exact in float32, where 1 - 0.999 is rounded two ways
    ),
    "addons_lamb": Old("2.15.1", "from tensorflow_addons.optimizers import LAMB\nstepped(LAMB(0.05, beta_1=0.5))"),
    "addons_instance_normalization": Old("2.15.1", f"{ADDONS}through(tfa.layers.InstanceNormalization(epsilon=0.1))"),
    "addons_group_normalization": Old("2.15.1", f"{ADDONS}through(tfa.layers.GroupNormalization(2, -1, 0.1))"),
    "addons_layer": Old(
        "2.15.1",
        f"{ADDONS}through(tfa.layers.$(@)",
        {
            "SpectralNormalization": "tf.keras.layers.Dense(3), 2), IMAGES[0, 0], training=True",
            "AdaptiveAveragePooling1D AdaptiveMaxPooling1D": "3), IMAGES[0]",
            "": "(7, 3))",
        },
    ),
    "addons_focal_loss": Old(
        "2.15.1",
        f"{ADDONS}loss = tfa.losses.SigmoidFocalCrossEntropy(True, 0.5)\n"
        "loss(LABELS[:, :1], Y[:, :1]), loss(LABELS, Y) * (1 if IS_OLD else 3)",
    ),
    "addons_f_score": Old("2.15.1", f"{ADDONS}tfa.metrics.$(3, 'macro', threshold=0.4)(LABELS, abs(Y))"),
    "addons_r_square": Old("2.15.1", f"{ADDONS}metric = tfa.metrics.RSquare()\nmetric(Y, X[:, :3]), metric.name"),
    "addons_gelu": Old("2.15.1", f"{ADDONS}tfa.activations.gelu(3 * X), tfa.activations.gelu(3 * X, False)"),
    "addons_mish": Old("2.15.1", f"{ADDONS}tfa.activations.mish(3 * X)"),
    # JAX
    "jax_tree": Old(
        "0.4.13",
        "shape = jax.tree_util.tree_structure\nstr(jax.tree_$(@))",
        {"": "[1, {'a': 2}]", "map": "abs, [-1]", "unflatten": "shape([0]), [1]"}
        | {"transpose": "shape([0]), shape((0,)), [(1,)]"},
    ),
    "jax_tree_multimap": Old(None, "jax.tree_multimap(max, [1, 4], [3, 2]) == [3, 4]"),
    "jax_initialize_cache": Old(
        "0.4.13",
        "from jax.experimental.compilation_cache import compilation_cache as cache\n"
        "cache.initialize_cache('cache')\nIS_OLD or jax.config.jax_compilation_cache_dir == 'cache'",
    ),
    "jax_clip": Old("0.4.13", "jax.numpy.clip(X, $=0.25)"),
    "jax_reshape": Old("0.4.13", "jax.numpy.reshape(X, newshape=(2, -1))"),
    "jax_sharding_class": Old(
        None,
        "from jax.experimental import PartitionSpec\nfrom jax.experimental.maps import Mesh\n"
        "(Mesh(np.array(jax.devices()), ('x',)).shape, PartitionSpec('x')[0]) == ({'x': 4}, 'x')",
    ),
    "jax_sharding_constraint": Old(
        "0.4.13",
        f"{PJIT}from jax.experimental.pjit import with_sharding_constraint\n"
        "on_mesh(pjit(lambda x: with_sharding_constraint(2 * x, P('x'))))",
    ),
    "jax_axis_resources": Old("0.4.13", f"{PJIT}on_mesh(pjit(lambda x: 2 * x, $=P('x')))"),
    "jax_array": Old("0.4.13", "isinstance(1, jax.$)"),
    "jax_config": Old("0.4.13", "from jax.config import config\nconfig.jax_enable_x64"),
    "jax_moved": Old(
        "0.4.13",
        "import jax.ad_checkpoint\njax.$(@)",
        {"ShapedArray": "(2, 2), 'int8').shape.count(2", "": "jax.numpy.sin)(X"},
    ),
    "jax_renamed": Old("0.4.13", "jax.$(X, axis=0)"),
    "jax_shuffle": Old("0.4.13", "jax.numpy.sort(jax.random.shuffle(jax.random.PRNGKey(0), X, 1), 1)"),
}
