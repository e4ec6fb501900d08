"""Runs a script of old code, or its rewritten form, and keeps each function's value. It is written for Python 3.7."""

import importlib.util
import logging
import os
import pickle
import sys
import tempfile
import traceback

import numpy as np
from trying import leaves

IS_OLD = os.environ["RELEASE"] != "default"
CPUS = ["CPU:0", "CPU:1"]
if os.environ["FRAMEWORK"] == "jax":
    import jax
else:
    import tensorflow as tf

    if tf.__version__ == "1.15.5":
        tf.enable_eager_execution()
    CPU, config = tf.config.experimental.list_physical_devices("CPU")[0], tf.config.experimental
    config.set_virtual_device_configuration(CPU, [config.VirtualDeviceConfiguration()] * 2)


def drawn(*shape):
    return np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype("float32")


X, Y, IMAGES, IDS = drawn(8, 4), drawn(8, 3), drawn(2, 7, 9, 4), np.array([2, 0, 1, 1, 0, 2, 1, 0])
LABELS = np.eye(3, dtype="float32")[IDS]


def layers():
    return [tf.keras.layers.InputLayer((4,)), tf.keras.layers.Dense(3)]


def start(model):
    model.set_weights([drawn(*one.shape) for one in model.get_weights()])
    return model


def batches():
    return ((X, Y) for _ in range(50))


def stepped(optimizer):
    """A linear model's weights after four steps."""
    model = start(tf.keras.Sequential(layers()))
    for _ in range(4):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(X) - Y))
        optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))  # noqa: B905
    return model.get_weights()


def through(layer, x=IMAGES, **options):
    layer(x)
    return start(layer)(x, **options)


def through_model(x, y):
    """With the shape that the next layer is built for."""
    output = tf.keras.Model(x, y)(drawn(2, 3, 4))
    return output, output.dtype.name, str(tuple(y.shape))


def outcomes(layer):
    """All that a random layer makes of one image."""
    return np.unique([np.ravel(layer(IMAGES[:1], training=True)) for _ in range(40)], axis=0)


def on_replicas(make_layer):
    strategy = tf.distribute.MirroredStrategy(CPUS, tf.distribute.ReductionToOneDevice())
    with strategy.scope():
        layer = make_layer()
        layer.build((None, 4))
    outputs = tf.function(lambda: strategy.run(lambda: layer(by_replica(tf.constant(X)), training=True)))()
    return strategy.experimental_local_results(outputs), layer.get_weights()


def by_replica(x):
    return x * tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group + 1, "float32")


def for_backend(member):
    x, p, labels, ids = map(tf.constant, (X, abs(Y), LABELS, IDS))
    arguments = {
        "all any": (x > 0, 1),
        "arange eye": (3,),
        "batch_dot": (x, x, 1),
        "binary_crossentropy categorical_crossentropy": (labels, p),
        "cast": (3 * x, "int32"),
        "cast_to_floatx constant variable": (X,),
        "clip": (x, -0.5, 0.25),
        "concatenate stack": ([x, 2 * x],),
        "dot": (x, tf.transpose(x)),
        "equal greater greater_equal less less_equal maximum minimum not_equal": (x, x[::-1]),
        "gather": (x, ids),
        "log": (p,),
        "one_hot": (ids, 3),
        "ones zeros": ((2, 3),),
        "permute_dimensions": (x, (1, 0)),
        "pow repeat": (x, 2),
        "repeat_elements": (x, 2, 1),
        "reshape": (x, (2, -1)),
        "reverse": (x, 0),
        "set_value": (tf.Variable(X), 2 * X),
        "sparse_categorical_crossentropy": (ids, p),
        "squeeze": (x[:1], 0),
        "switch": (x > 0, x, 2 * x),
        "tile": (x, (1, 2)),
    }
    return next((given for members, given in arguments.items() if member in members.split()), (x,))


def logged(function):
    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    tf.get_logger().setLevel("INFO")
    tf.get_logger().addHandler(handler)
    value = function()
    tf.get_logger().removeHandler(handler)
    return [line for line in lines if "deprecated" not in line], value, tf.get_logger().level


def make_files():
    os.mkdir("a")
    with open("a/text", "w") as file:
        file.write("words")


def record():
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend(X[0])
    return example.SerializeToString()


def on_mesh(function):
    with jax.sharding.Mesh(np.array(jax.devices()), ("x",)):
        return [shard.data for shard in function(X).addressable_shards]


def values_of(script):
    spec = importlib.util.spec_from_file_location("script", script)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = {}
    for name in filter(lambda name: name.startswith("proof_"), list(vars(module))):
        os.chdir(tempfile.mkdtemp(dir=os.path.dirname(script)))
        try:
            found[name] = leaves(getattr(module, name)())
        except Exception:
            found[name] = traceback.format_exc()
    return found


if __name__ == "__main__":
    sys.modules["proving"] = sys.modules[__name__]
    with open(sys.argv[1], "wb") as answer:
        pickle.dump([values_of(script) for script in sys.argv[2:]], answer, protocol=4)
