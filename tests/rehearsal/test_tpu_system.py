"""How a TensorFlow script finds the TPU, starts it and places work on it."""

import re
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="a rehearsal needs Linux")]

START = """import os
os.environ["NEXT_PLUGGABLE_DEVICE_USE_C_API"] = "true"
os.environ["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"] = "/no/such/plugin.so"
import tensorflow as tf
assert os.environ["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"] == "/no/such/plugin.so"
Resolver = tf.distribute.cluster_resolver.TPUClusterResolver
initialise, Assignment = tf.tpu.experimental.initialize_tpu_system, tf.tpu.experimental.DeviceAssignment
resolver = Resolver(tpu="local")
def traced(strategy, step, **options):
    def outer(*given):
        return strategy.run(step, given)
    return tf.function(outer, **options)
def run(strategy, step, *arguments, **options):
    results = traced(strategy, step, **options)(*arguments)
    return [one.numpy().tolist() for one in strategy.experimental_local_results(results)]
def weight(strategy):
    with strategy.scope():
        return tf.Variable(2.0)
"""

SOUND = """
on_host = tf.Variable(3.0)
initialise(resolver)
unused = weight(tf.distribute.TPUStrategy(resolver))
topology = initialise(resolver)
print(topology.mesh_shape.tolist(), topology.device_coordinates[0, :3].tolist())
os.environ["TPU_NAME"] = "mine"
strategy = tf.distribute.TPUStrategy()
new = weight(strategy)
print(run(strategy, tf.function(lambda: new * on_host, jit_compile=True))[0], float(on_host))

half = tf.distribute.TPUStrategy(resolver, Assignment.build(topology, num_replicas=4))
shared = weight(half)
print(run(half, lambda: tf.distribute.get_replica_context().all_reduce("sum", shared * 1)))

def inplace(x, row):
    x = tf.raw_ops.InplaceUpdate(x=x + 1, i=row, v=[[5.0]])
    return tf.raw_ops.InplaceAdd(x=x, i=row, v=[[2.0]])
print(run(strategy, inplace, tf.zeros([2, 1]), tf.constant([1]))[0])

tf.config.set_soft_device_placement(False)
for name in "/TPU:0", "/device:TPU:7", "tpu:1", tf.config.list_logical_devices("TPU")[2]:
    with tf.device(name):
        print(tf.add(1.0, 1.0).device[-5:], tf.Variable(1.0).device[-5:])
@tf.function
def placed(x):
    with tf.device("/TPU:3"):
        return x + 1
print(float(placed(tf.constant(1.0))))
try:
    with tf.device("/TPU:8"):
        tf.add(1.0, 1.0)
except (RuntimeError, tf.errors.OpError):
    print("no ninth")
run(strategy, lambda: new + 1)
"""

WARNED = """
Resolver()  # tpu_name_missing
Resolver(None)  # tpu_name_missing
Resolver(tpu="", zone="here")  # tpu_name_missing
strategy = tf.distribute.TPUStrategy()  # tpu_name_missing
traced(strategy, lambda: tf.ones([]))()  # tpu_not_initialized
early = weight(strategy)
print(initialise(resolver).mesh_shape.tolist())  # tpu_not_initialized
run(strategy, lambda: early + 1)
old = weight(strategy)
step = traced(strategy, lambda: old + 1)
step()
initialise(resolver)  # initialize_twice
step()
initialise(resolver)  # initialize_twice
old.numpy()
Resolver.connect()  # tpu_name_missing
tf.tpu.experimental.shutdown_tpu_system(resolver)
step()  # tpu_not_initialized
"""

BEYOND = """
topology = initialise(Resolver())
print(topology.mesh_shape.tolist())
strategy = tf.distribute.TPUStrategy(resolver)
run(strategy, lambda x: tf.raw_ops.InplaceAdd(x=x, i=[0, 1], v=x), tf.ones([2, 1]))
split = tf.distribute.TPUStrategy(resolver, Assignment.build(topology, computation_shape=[1, 1, 2, 1]))
try:
    run(split, tf.square, tf.ones([2]))
except Exception:
    run(strategy, tf.square, tf.ones([2]), jit_compile=True)
"""


@pytest.fixture(autouse=True)
def no_name_in_the_shell(monkeypatch):
    for name in ("TPU_NAME", "TPU_CONFIG", "KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS"):
        monkeypatch.delenv(name, raising=False)


def test_what_a_real_tpu_takes_is_traced_with_no_warning(rehearse):
    answer, printed = rehearse(START + SOUND, chip="v3")
    assert (answer.verdict, answer.warnings) == ("traced", []), str(answer)
    assert printed == [
        "[2, 2, 1, 2] [[0, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0]]",
        "6.0 3.0",
        "[8.0, 8.0, 8.0, 8.0]",
        "[[1.0], [7.0]]",
        *(f"TPU:{core} TPU:{core}" for core in (0, 7, 1, 2)),
        "2.0",
        "no ninth",
    ]
    assert "ran on the CPU and was not judged" in " ".join(answer.notes)


def test_what_only_a_real_tpu_refuses_is_warned_of_at_its_line(rehearse):
    code = START + WARNED
    answer, printed = rehearse(code, cores=2)
    marks = [re.search(r"# (\w+)$", line) for line in code.splitlines()]
    marked = [(mark[1], number) for number, mark in enumerate(marks, 1) if mark]
    assert [(one.case, one.line) for one in answer.warnings] == marked, str(answer)
    assert (answer.verdict, printed) == ("traced", ["[2, 1, 1, 1]"])


def test_what_the_virtual_tpu_cannot_judge_is_unknown(rehearse, monkeypatch):
    monkeypatch.setenv("TPU_NAME", "mine")
    answer, printed = rehearse(START + BEYOND, chip="v4")
    assert (answer.verdict, answer.warnings, printed) == ("unknown", [], ["[2, 2, 2, 1]"]), str(answer)
    for words in ("lower the op InplaceAdd", "cannot split a model", "`jit_compile=True` is set around"):
        assert words in answer.reason
    assert "EagerPyFunc" not in repr(answer)
