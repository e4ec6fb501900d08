"""The trials of the entries for TensorFlow, Keras and tensorflow-addons, on two CPU devices."""
# ruff: noqa: B905 - TensorFlow 1.15 needs Python 3.7

import logging
import os
import unittest

import numpy as np
import tensorflow as tf
from trying import compared, main, only_run

keras = tf.keras
RELEASE = tf.__version__
IS_DEFAULT = RELEASE not in ("1.15.5", "2.15.1")
if RELEASE == "1.15.5":
    tf.enable_eager_execution()
CPU = tf.config.experimental.list_physical_devices("CPU")[0]
tf.config.experimental.set_virtual_device_configuration(CPU, [tf.config.experimental.VirtualDeviceConfiguration()] * 2)
STRATEGY = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())


def drawn(*shape):
    return np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype("float32")


X, Y, IMAGES = drawn(8, 4), drawn(8, 3), drawn(2, 7, 9, 4)
PROBABILITIES, LABELS = np.abs(drawn(8, 3)), np.eye(3, dtype="float32")[[0, 1, 2, 2, 1, 0, 0, 1]]


def compiled(function):
    """By XLA, as for a TPU. The old name need not compile."""
    return tf.function(function, jit_compile=True) if IS_DEFAULT else function


def linear(units=3, kind=keras.layers.Dense, **options):
    model = keras.Sequential([keras.layers.InputLayer((4,)), kind(units)])
    model.set_weights([drawn(4, units), drawn(units)])
    if options:
        model.compile(loss="mse", **options)
    return model


def batches():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(4, drop_remainder=True)


def stepped(optimizer, steps=4, model=None):
    """A linear model's weights after some steps."""
    model = model or linear()

    @compiled
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(X) - Y))
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))

    for _ in range(steps):
        step()
    return model.get_weights()


def fitted(make_optimizer):
    """The same through `fit`: on two replicas with the advice, and on one with the old name."""
    with (STRATEGY if IS_DEFAULT else tf.distribute.get_strategy()).scope():
        model = linear(optimizer=make_optimizer())
    model.fit(batches().repeat(), steps_per_epoch=14, verbose=0)
    return model.get_weights()


def through(layer, x=IMAGES, **options):
    """The layer's output, and the gradient of its input, with weights that do not depend on a seed."""
    x = tf.constant(x)
    layer(x)
    layer.set_weights([np.abs(drawn(*one.shape)) for one in layer.get_weights()])

    @compiled
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x, **options)
            loss = tf.reduce_sum(y * drawn(*y.shape))
        return y, tape.gradient(loss, x)

    return both(x)


# Keras


@compared("1.15.5")
def lr(use):
    return {one: stepped(use(one, "lr=", within="tf.keras.optimizers." + one + "({}0.05)")) for one in use.members}


@compared("1.15.5")
def lr_of_rmsprop(use):
    """They agree only where epsilon, in which they differ, is too small to count."""
    return stepped(use(old="lr=", within="tf.keras.optimizers.RMSprop({}0.05, epsilon=1e-20)"))


@only_run
def lr_of_others(use):
    for member in use.members:
        assert float(use(member, within="tf.keras.optimizers." + member + "({}0.25)").learning_rate) == 0.25


@compared("2.15.1")
def legacy_optimizer(use):
    # The advice says that the one ignores `lr=`, and the other `decay=`.
    ignoring = keras.optimizers.SGD(**{"lr" if use.is_old else "decay": 0.5})
    np.testing.assert_array_equal(stepped(ignoring)[0], stepped(keras.optimizers.SGD())[0])

    def decaying(member):
        if use.is_old:
            return use(member)(0.05, decay=0.5)
        return use(member)(use(member, part=2, rate=0.05, decay=0.5))

    return {member: [stepped(use(member)()), stepped(decaying(member))] for member in use.members}


@compared("2.15.1")
def legacy_rmsprop(use):
    return stepped(use(old="keras.optimizers.legacy.RMSprop()"))


@only_run
def legacy_optimizers(use):
    for name in "Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD":
        getattr(use(), name)()


@compared("2.15.1")
def generator_methods(use):
    model = linear(optimizer="sgd")

    def call(member, batch, **options):
        return use(member, "$", within="model.{}", model=model)((batch for _ in range(9)), verbose=0, **options)

    return call("evaluate_generator", (X, Y), steps=2), call("predict_generator", (X,), steps=2)


@compared("2.15.1")
def wide_and_deep(use):
    deep = linear(1)
    model = use("WideDeepModel")(linear_model=use("LinearModel")(), dnn_model=deep, activation="sigmoid")
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(X, Y[:, :1], batch_size=4, shuffle=False, verbose=0)
    return model(X), use("LinearModel")(2, kernel_initializer="ones")([X, Y])


def in_a_layer(use, module, arguments):
    """Each refuses a Keras tensor, and gives in a layer what it gave on one."""
    found = {}
    for member in use.members:
        x, given = keras.Input((7, 9, 4), batch_size=2), arguments.get(member, "x")

        def function(x, call=f"{module}.{member}({given})"):
            y = eval(call, {"tf": tf, "x": x})
            return x * len(str(y)) if isinstance(y, (int, str)) else y

        if not use.is_old:
            with unittest.TestCase().assertRaises((ValueError, AttributeError, TypeError), msg=member):
                function(x)
        found[member] = keras.Model(x, use(member, "function(x)", function=function, x=x))(IMAGES)
    return found


@compared("2.15.1")
def backend_in_a_layer(use):
    row = "x[:, 0, 0]"
    arguments = {"dot": "x, tf.ones((4, 2))", "batch_dot": f"{row}, {row}", "repeat": f"{row}, 2"}
    return in_a_layer(use, "tf.keras.backend", {**arguments, "reverse": "x, 1", "switch": "x > 0, x, 2 * x"})


@compared("2.15.1")
def tf_in_a_layer(use):
    arguments = {"split": "x, 2, -1", "pad": "x, [[0, 1]] * 4", "gather": "x, [1], axis=1", "where": "x > 0, x, 2 * x"}
    arguments.update({"einsum": "'abcd->ad', x", "image.resize": "x, (3, 3)", "nn.depth_to_space": "x, 2"})
    arguments.update({"add_n": "[x, x]", "nn.dropout": "x, 0.0", "repeat": "x, 2, 1", "reverse": "x, [1]"})
    return in_a_layer(use, "tf", {**arguments, "slice": "x, [0] * 4, [2] * 4"})


@compared("2.15.1")
def workers(use):
    def trained(member, value):
        class Batches(keras.utils.Sequence):
            def __init__(self):
                if not use.is_old:
                    eval(use.source(member), {"super": lambda: super(Batches, self), "value": value})
                    assert getattr(self, member) == value

            def __len__(self):
                return 2

            def __getitem__(self, index):
                return X, Y

        model = linear(optimizer="sgd")
        model.fit(Batches(), verbose=0, **(use(member, "dict($=value)", value=value) if use.is_old else {}))
        return model.get_weights()

    return trained("workers", 2), trained("use_multiprocessing", False), trained("max_queue_size", 3)


def steps_at_once(use):
    model, ends = use(within="linear(optimizer='sgd', {}2)", linear=linear), []
    note = keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: ends.append(step))
    model.fit(batches().repeat(), steps_per_epoch=4, callbacks=[note], verbose=0)
    assert len(ends) == 2
    return model.get_weights()


@only_run
def steps_per_execution(use):
    steps_at_once(use)


@compared("1.15.5")
def predict_classes(use):
    old = "model.predict_classes(x)"
    return use(old=old, model=linear(), x=X), use(old=old, part=1, model=linear(1), x=3 * X)


@compared("2.15.1")
def metric_reset_states(use):
    metric = keras.metrics.Mean()
    metric.update_state(X)
    use(old="reset_states", within="metric.{}()", metric=metric)
    metric.update_state(Y)
    return metric.result()


@compared("2.15.1")
def model_reset_states(use):
    layer, x = keras.layers.SimpleRNN(3, stateful=True), drawn(2, 5, 4)
    model = keras.Sequential([keras.Input((5, 4), batch_size=2), layer])
    model.set_weights([drawn(*one.shape) for one in model.get_weights()])
    outputs = [model(x[:, ::-1]), model(x)]
    use(old="model.reset_states()", model=model, layer=layer)
    return [*outputs, model(x)]


@compared("1.15.5")
def policy(use):
    if RELEASE == "1.15.5":  # as in TensorFlow 2, without which it refuses a mixed policy
        from tensorflow.python.keras.engine import base_layer_utils

        base_layer_utils.enable_v2_dtype_behavior()
    use("set_policy")(use("Policy")("mixed_bfloat16"))
    try:
        layer = keras.layers.Dense(2, kernel_initializer="ones", use_bias=False)
        y = layer(tf.constant(X[:, :1]))
        return use("global_policy")().name, y.dtype.name, layer.get_weights()[0].dtype.name, tf.cast(y, "float32")
    finally:
        use("set_policy")("float32")


@compared("1.15.5")
def loss_scale_optimizer(use):
    old = "keras.mixed_precision.experimental.LossScaleOptimizer(optimizer, 'dynamic')"
    optimizer, model = use(old=old, optimizer=keras.optimizers.SGD(0.1)), linear()
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(X) - Y))
        loss = use(old="optimizer.get_scaled_loss(loss)", part=1, optimizer=optimizer, loss=loss)
    gradients = tape.gradient(loss, model.weights)
    gradients = optimizer.get_unscaled_gradients(gradients) if use.is_old else gradients
    optimizer.apply_gradients(list(zip(gradients, model.weights)))
    return loss, model.get_weights()


@only_run
def mixed_precision(use):
    getattr(use(), use.source(part=2))("float32")


@compared("2.15.1")
def preprocessing_layer(use):
    words, numbers = tf.constant(["a b", "c", "B, a!"]), tf.constant([3, 0, 1])
    normalization, vectorization = use("Normalization")(), use("TextVectorization")(output_sequence_length=3)
    normalization.adapt(X)
    vectorization.adapt(["a a a b b c"])
    return {
        "Rescaling": use("Rescaling")(0.5, offset=-1)(IMAGES),
        "Resizing": use("Resizing")(5, 12)(IMAGES),
        "CenterCrop": use("CenterCrop")(4, 4)(IMAGES),
        "Normalization": normalization(X),
        "Discretization": use("Discretization")([-0.5, 0.25])(X),
        "CategoryEncoding": use("CategoryEncoding")(4, output_mode="one_hot")(numbers),
        "Hashing": use("Hashing")(7)(words),
        "IntegerLookup": use("IntegerLookup")(vocabulary=[1, 3])(numbers),
        "StringLookup": use("StringLookup")(vocabulary=["c"])(words),
        "TextVectorization": vectorization(words),
    }


def outcomes(layer):
    """All that a random layer makes of one image."""
    keras.utils.set_random_seed(0)
    draw = tf.function(lambda: layer(tf.abs(IMAGES[:1, :4, :5]), training=True))
    return np.unique([np.ravel(draw()) for _ in range(200)], axis=0)


@compared("2.15.1")
def random_flip(use):
    across, down = use()("horizontal"), use()("vertical")
    assert use.is_old or len(outcomes(use()())) == 2
    both = use()() if use.is_old else lambda x, training: down(across(x, training=training), training=training)
    return outcomes(across), outcomes(both)


@compared("2.15.1")
def augmentation_layer(use):
    """A range of one value leaves nothing to chance. Where there is none, all that many draws give is compared."""
    images = 100 + 50 * IMAGES[..., :3]
    contrasted = np.asarray(use("RandomContrast")(0.5)(images[:1], training=True))
    red = contrasted[..., 0]  # brought to one range, which undoes the random factor
    return {
        "RandomCrop": outcomes(use("RandomCrop")(2, 2)),
        "RandomRotation": use("RandomRotation")((0.1, 0.1))(images, training=True),
        "RandomZoom": use("RandomZoom")((0.2, 0.2))(images, training=True),
        "RandomTranslation": use("RandomTranslation")((0.2, 0.2), (-0.1, -0.1))(images, training=True),
        "RandomContrast": [contrasted.mean((1, 2)), (red - red.min()) / np.ptp(red)],
    }


@only_run
def experimental_layers(use):
    assert float(use().Rescaling(2.0)(tf.ones(1))[0]) == 2


@compared("2.15.1")
def sync_batch_normalization(use):
    with STRATEGY.scope():
        layer = use(old="keras.layers.experimental.SyncBatchNormalization()")
        layer.build((None, 4))
    halves = STRATEGY.experimental_distribute_values_from_function(
        lambda context: tf.constant(X[context.replica_id_in_sync_group :: 2])
    )
    outputs = tf.function(lambda: STRATEGY.run(lambda x: layer(x, training=True), (halves,)))()
    return STRATEGY.experimental_local_results(outputs), layer.get_weights()


@compared("2.15.1")
def fused(use):
    layer = use(old="keras.layers.BatchNormalization(fused=True)")
    layer.momentum, n = 0.0, IMAGES[..., 0].size
    return through(layer, training=True), layer.get_weights()[3] * (1 if use.is_old else n / (n - 1))


@compared("2.15.1")
def locally_connected(use):
    return through(use()(3, (2, 3), strides=(2, 3), activation="tanh")), through(use()(2, 6, use_bias=False))


@compared("2.15.1")
def cosine_decay(use):
    return [[use(member)(0.1, 5, alpha=0.1)(step) for step in range(12)] for member in use.members]


@compared("2.15.1")
def relu_alpha(use):
    return use(old="alpha=", within="tf.keras.activations.relu(x, {}0.25)", x=tf.constant(X))


@compared("2.15.1")
def learning_phase(use):
    model, outputs = keras.Sequential([keras.layers.BatchNormalization()]), []
    for training in True, False:
        old = "[keras.backend.set_learning_phase(training), model(x)][1]"
        outputs.append(use(old=old, model=model, x=tf.constant(X), training=training))
    return outputs


@compared("2.15.1")
def only_in_tf_keras(use):
    tokenizer = use("text.Tokenizer")()
    tokenizer.fit_on_texts(["a b b", "B, c"])
    images = use("image.ImageDataGenerator")(rescale=0.5, samplewise_center=True)
    return tokenizer.texts_to_sequences(["c b a"]), images.standardize(IMAGES[0].copy())


# TensorFlow


@compared("1.15.5")
def experimental_run_v2(use):
    def step(x):
        return x * tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group + 1, "float32")

    run = use(old="experimental_run_v2", within="strategy.{}", strategy=STRATEGY)
    return STRATEGY.experimental_local_results(run(step, args=(tf.constant(X),)))


def old_estimator(model_dir="model", iterations_per_loop=2):
    """The linear model in a TPUEstimator, which runs on the CPU."""
    tpu, modes = tf.contrib.tpu, tf.estimator.ModeKeys

    def model_fn(features, labels, mode, params):
        weights = [tf.get_variable(name, initializer=one) for name, one in [("w", drawn(4, 3)), ("b", drawn(3))]]
        outputs = tf.matmul(features, weights[0]) + weights[1]
        if mode == modes.PREDICT:
            return tpu.TPUEstimatorSpec(mode, predictions={"y": outputs})
        loss = tf.losses.mean_squared_error(labels, outputs)
        optimizer = tf.train.GradientDescentOptimizer(0.01)  # a CrossShardOptimizer runs only on a TPU
        return tpu.TPUEstimatorSpec(mode, loss=loss, train_op=optimizer.minimize(loss, tf.train.get_global_step()))

    per_host = tpu.InputPipelineConfig.PER_HOST_V2
    config = tpu.TPUConfig(iterations_per_loop, per_host_input_for_training=per_host)
    config = tpu.RunConfig(model_dir=model_dir, tpu_config=config)
    return tpu.TPUEstimator(model_fn, config=config, use_tpu=False, export_to_tpu=False, train_batch_size=4)


def trained_estimator(steps):
    estimator = old_estimator().train(lambda params: batches().repeat(), max_steps=steps)
    return [estimator.get_variable_value(name) for name in "wb"]


@compared("1.15.5")
def estimator(use):
    if use.is_old:
        return use(old="train(4)", train=trained_estimator)
    given = {"strategy": STRATEGY, "make_model": lambda: linear(optimizer="sgd"), "dataset": batches()}
    return use(steps=4, model_dir="model", **given).get_weights()


@only_run
def mode_keys(use):
    seen = []

    class Noting(keras.layers.Dense):
        def call(self, x, training=False):
            seen.append(use(training=training))
            return super().call(x)

    model = linear(kind=Noting, optimizer="sgd", run_eagerly=True)
    for method, expected in (model.fit, True), (model.evaluate, False), (model.predict, False):
        method(batches(), verbose=0)
        assert seen[-1] is expected


@compared("1.15.5")
def run_config(use):
    """A second run goes on where the first stopped."""
    if use.is_old:
        return [use(old="train(steps)", train=trained_estimator, steps=steps) for steps in (2, 4)]
    models, starts = [linear(optimizer="sgd"), linear(optimizer="sgd")], []
    for epochs, model in enumerate(models, 1):
        starts.append(model.fit(batches(), epochs=epochs, callbacks=[use(model_dir="model")], verbose=0).epoch)
    assert starts == [[0], [1]]
    return [model.get_weights() for model in models]


@compared("1.15.5")
def tpu_config(use):
    return use(old="train(4)", train=trained_estimator) if use.is_old else steps_at_once(use)


@only_run
def input_pipeline_config(use):
    calls = []

    def dataset_fn(context):
        calls.append(context)
        return tf.data.Dataset.range(8).batch(use(part=1, context=context, batch_size=4))

    first = next(iter(use(strategy=STRATEGY, dataset_fn=dataset_fn)))
    assert np.array_equal(STRATEGY.experimental_local_results(first), [[0, 1], [2, 3]])
    assert len(calls) == 1


@compared("1.15.5")
def serving_input_receiver(use):
    def receiver():
        x = tf.placeholder("float32", [None, 4])
        return tf.estimator.export.TensorServingInputReceiver(x, x)

    if use.is_old:
        trained_estimator(2)
        path = use(old="export('saved', receiver)", export=old_estimator().export_saved_model, receiver=receiver)
    else:
        model, path = linear(optimizer="sgd"), "saved"
        model.fit(batches(), verbose=0)
        use(model=model, path=path)
    loaded = tf.compat.v2.saved_model.load(os.fsdecode(path))
    return list(loaded.signatures["serving_default"](tf.constant(X)).values())


@only_run
def contrib(use):
    assert use().TPUStrategy


@only_run
def contrib_resolver(use):
    assert use()(**use(part=1, within="dict({})")).master() == ""


@compared("1.15.5")
def contrib_data(use):
    spread = use("parallel_interleave")(lambda n: tf.data.Dataset.range(n, n + 3), cycle_length=2)
    return list(tf.data.Dataset.range(4).apply(spread).apply(use("map_and_batch")(lambda n: n * n, 5)))


def in_a_session(function):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        output = function()
        session.run([tf.compat.v1.global_variables_initializer(), tf.compat.v1.local_variables_initializer()])
        return session.run(output)


@compared("1.15.5")
def contrib_layer_norm(use):
    def normalised():
        return use(old="tf.contrib.layers.layer_norm(x, begin_norm_axis=-1)", x=tf.constant(IMAGES))

    return in_a_session(normalised) if use.is_old else normalised()


def v1_layers(use, apply):
    kernel = {"kernel_initializer": (tf.constant_initializer if use.is_old else keras.initializers.Constant)(0.25)}
    settings = {
        "dense": ((3,), {"activation": tf.nn.relu, **kernel}, {}),
        "conv2d": ((3, 2), {"strides": 2, "padding": "same", **kernel}, {}),
        "maxpooling2d": ((2, 2), {}, {}),
        "averagepooling2d": ((3, 2), {}, {}),
        "flatten": ((), {}, {}),
        "dropout": ((0.5,), {}, {"training": True}),
        "batchnormalization": ((), {}, {"training": True}),
    }

    def output(member):
        x = tf.ones(1000) if member.lower() == "dropout" else tf.constant(IMAGES)
        y = apply(use(member), x, *settings[member.lower().replace("_", "")])
        return tf.sort(tf.unique(y)[0]) if member.lower() == "dropout" else y

    def outputs():
        return {member: output(member) for member in use.members}

    return in_a_session(outputs) if use.is_old else outputs()


def made_then_called(layer, x, settings, keywords, of_call):
    return layer(*settings, **keywords)(x, **of_call)


@compared("1.15.5")
def v1_layer_function(use):
    def called(function, x, settings, keywords, of_call):
        return function(x, *settings, **keywords, **of_call)

    return v1_layers(use, called if use.is_old else made_then_called)


@compared("1.15.5")
def v1_layer_class(use):
    return v1_layers(use, made_then_called)


@compared("1.15.5")
def v1_sgd(use):
    nesterov = use(old="tf.train.MomentumOptimizer")(0.05, momentum=0.9, **{"use_" * use.is_old + "nesterov": True})
    if not use.is_old:
        fitted(lambda: use()(0.05))
        with unittest.TestCase().assertRaisesRegex(ValueError, "Could not interpret optimizer"):
            linear(optimizer=tf.compat.v1.train.GradientDescentOptimizer(0.05))
    return stepped(use(old="tf.train.GradientDescentOptimizer")(0.05)), stepped(nesterov)


@compared("1.15.5")
def v1_optimizer(use):
    for member in () if use.is_old else use.members:
        fitted(lambda member=member: use(member, rate=0.05))
    return {member: stepped(use(member, "tf.train.$Optimizer(rate)", rate=0.05)) for member in use.members}


@only_run
def v1_rmsprop(use):
    assert not np.allclose(fitted(lambda: use(rate=0.05))[0], drawn(4, 3))
    assert use(rate=0.05).rho == 0.9  # the old `decay`


@compared("1.15.5")
def v1_metric(use):
    def value(member):
        given = (X,) if member == "mean" else (LABELS, np.round(PROBABILITIES))
        if use.is_old:
            return in_a_session(lambda: use(member, "tf.metrics.$")(*given)[1])
        metric = use(member)
        metric.update_state(*given)
        return metric.result()

    return {member: value(member) for member in use.members}


@compared("1.15.5")
def v1_logging(use):
    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    tf.get_logger().addHandler(handler)
    for level in "INFO", "ERROR":
        use("set_verbosity")(use(level))
        for member in "info", "warning", "error":
            use(member)("%s at %s", member, level)
    tf.get_logger().removeHandler(handler)
    return lines


@compared("1.15.5")
def v1_io(use):
    use("gfile.MakeDirs")("a/b")
    with use("gfile.GFile")("a/b/text", "w") as file:
        file.write("words")
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend(X[0])
    with use("python_io.TFRecordWriter")("a/records") as writer:
        writer.write(example.SerializeToString())
    (record,) = tf.data.TFRecordDataset("a/records")
    return [
        use("parse_single_example")(record, {"x": use("FixedLenFeature")([4], tf.float32)}),
        use("gfile.Open")("a/b/text").read(),
        use("gfile.Glob")("a/*/t*"),
        use("gfile.ListDirectory")("a/b"),
        [use("gfile.Exists")(path) for path in "ab"],
    ]


# tensorflow-addons


@only_run
def addons(use):
    with unittest.TestCase().assertRaisesRegex(ImportError, "keras"):
        import tensorflow_addons  # noqa: F401
    assert use().optimizers.AdamW


@compared("2.15.1")
def addons_decoupled_decay(use):
    old = "tensorflow_addons.optimizers.$(weight_decay=decay, learning_rate=rate)"
    return {member: stepped(use(member, old, rate=0.05, decay=0.02)) for member in use.members}


@compared("2.15.1")
def addons_lamb(use):
    return {
        "decay": stepped(use()(0.05, weight_decay=0.3)),
        "excluded": fitted(lambda: use()(0.01, weight_decay=0.3, exclude_from_weight_decay=["bias"])),
        "of Keras": stepped(use(old="tensorflow_addons.optimizers.LAMB(rate)", part=1, rate=0.05)),
        "from its config": stepped(use().from_config(use()(0.05, weight_decay=0.3).get_config())),
    }


@compared("2.15.1")
def addons_rectified_adam(use):
    warming = {"total_steps": 12, "warmup_proportion": 0.25, "min_lr": 0.01, "weight_decay": 0.1, "beta_2": 0.9}
    return {
        "defaults": stepped(use()(), steps=12),
        "warm-up": fitted(lambda: use().from_config(use()(0.1, **warming).get_config())),
    }


@compared("2.15.1")
def addons_lookahead(use):
    inner = keras.optimizers.legacy if use.is_old else keras.optimizers
    if not use.is_old:
        saved, loaded = (linear(optimizer=use()(inner.Adam())) for _ in range(2))
        saved.fit(batches(), verbose=0)
        saved.save_weights("model.weights.h5")
        loaded.optimizer.build(loaded.weights)
        loaded.load_weights("model.weights.h5")
        np.testing.assert_array_equal(loaded.optimizer.slow[0], saved.optimizer.slow[0])
    adam = inner.Adam(0.05, beta_2=0.875)  # exact in float32, where the two Adams round 1 - 0.999 differently
    return stepped(use()(adam), steps=14), fitted(lambda: use()(inner.SGD(0.1, momentum=0.9), 3, 0.25))


@compared("2.15.1")
def addons_moving_average(use):
    if use.is_old:  # with start_step=1 it too starts from the weights after the first step
        optimizer = use()(keras.optimizers.legacy.SGD(0.1), average_decay=0.75, start_step=1)
    else:
        optimizer = use(within="tf.keras.optimizers.SGD(0.1, {})", decay=0.75)
    model = linear(optimizer=optimizer)
    model.fit(batches(), epochs=3, verbose=0)
    if use.is_old:
        optimizer.assign_average_vars(model.weights)
    return model.get_weights()


@compared("2.15.1")
def addons_instance_normalization(use):
    return through(use(old="tensorflow_addons.layers.InstanceNormalization()"))


@compared("2.15.1")
def addons_group_normalization(use):
    return through(use()(groups=2)), through(use()(), drawn(2, 3, 3, 64))


@compared("2.15.1")
def addons_cutout(use):
    def random(x, training):
        return use("random_cutout")(x, (2, 2))

    at_offsets = compiled(lambda: use("cutout")(tf.constant(IMAGES), (4, 2), [[1, 8], [3, 4]], 0.5))()
    return at_offsets, use("cutout")(tf.constant(IMAGES), 2, (3, 3)), outcomes(random)


@compared("2.15.1")
def addons_focal_loss(use):
    loss = compiled(use(old="tensorflow_addons.losses.SigmoidFocalCrossEntropy()"))(LABELS, PROBABILITIES)
    return tf.reduce_mean(loss) if use.is_old else loss * LABELS.shape[-1]


@compared("2.15.1")
def addons_focal_function(use):
    old = "tensorflow_addons.losses.sigmoid_focal_crossentropy(y_true, y_pred)"
    return compiled(lambda: use(old=old, y_true=tf.constant(LABELS), y_pred=tf.constant(PROBABILITIES)))()


@compared("2.15.1")
def addons_f_score(use):
    def score(member, **options):
        metric = use(member)(**options, **({"num_classes": 3} if use.is_old else {}))
        metric.update_state(LABELS[::-1], PROBABILITIES)
        compiled(metric.update_state)(LABELS, PROBABILITIES)
        return metric.result()

    by_average = [score("F1Score", average=average) for average in (None, "micro", "macro", "weighted")]
    return by_average, score("FBetaScore", beta=2.0, threshold=0.4)


@compared("2.15.1")
def addons_gelu(use):
    return compiled(lambda: use(old="tensorflow_addons.activations.gelu(x)", x=tf.constant(3 * X)))()


@compared("2.15.1")
def addons_gelu_layer(use):
    return through(use(old="tensorflow_addons.layers.GELU()"), 3 * X)


@compared("2.15.1")
def addons_mish(use):
    return compiled(use())(tf.constant(3 * X))


@compared("2.15.1")
def addons_image(use):
    def in_a_pipeline(member, images, *arguments, **options):
        dataset = tf.data.Dataset.from_tensors(images).map(lambda x: use(member)(x, *arguments, **options))
        assert use.is_old or dataset.element_spec.shape.is_fully_defined()
        return next(iter(dataset))

    skew = [1.1, 0.2, -1, 0.1, 0.9, 0.5, 0.01, 0.02]
    return [
        in_a_pipeline("rotate", IMAGES, [0.3, -2.0]),
        in_a_pipeline("rotate", IMAGES[0], 0.7, "bilinear", "reflect"),
        in_a_pipeline("rotate", np.uint8(100 * np.abs(IMAGES[0, ..., 0])), 1.0, fill_value=9),
        in_a_pipeline("translate", IMAGES, [[1, -2], [0.5, 3]], "BILINEAR"),
        in_a_pipeline("translate", IMAGES[0], [2, 1], fill_mode="wrap"),
        in_a_pipeline("transform", IMAGES, skew, output_shape=[4, 5]),
    ]


@compared("1.15.5")  # last, since eager execution cannot be turned on again
def v1_graph(use):
    use("Session", "tf.disable_eager_execution()", part=1)

    def weights(initializer):
        with use("variable_scope")("model", reuse=use("AUTO_REUSE")):
            return use("get_variable")("w", [4, 3], initializer=initializer), use("get_variable_scope")().name

    use("reset_default_graph")()
    x, (w, scope) = use("placeholder")("float32", [8, 4]), weights(use("truncated_normal_initializer")(seed=1))
    rate = use("train.polynomial_decay")(0.1, use("train.get_or_create_global_step")(), 10**9)
    optimizer = tf.compat.v1.train.AdamOptimizer(rate)
    step = optimizer.minimize(tf.reduce_sum((x @ w - Y) ** 2), use("train.get_global_step")())
    names = [[one.name for one in use(member)()] for member in ("trainable_variables", "global_variables")]
    with use("Session")(config=use("ConfigProto")(allow_soft_placement=True)) as session:
        session.run(use("global_variables_initializer")())
        for _ in range(3):
            session.run(step, {x: X})
        path = use("train.Saver")().save(session, "./checkpoint_of_graph")
    use("reset_default_graph")()
    w, _ = weights(None)
    use("train.init_from_checkpoint")(path, {"model/": "model/"})
    scaffold = use("train.Scaffold")().finalize()
    with use("Session")() as session:
        session.run(scaffold.init_op)
        return scope, names, session.run(w)


MODULES = {"tf": tf, "tensorflow": tf, "keras": keras}
if RELEASE == "2.15.1":
    import tensorflow_addons

    MODULES["tensorflow_addons"] = tensorflow_addons
main(MODULES)
