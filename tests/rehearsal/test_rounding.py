"""The warning that a result does not survive a TPU's rounding of float32 products."""

import math
import re

import numpy as np
import pytest
from answers import answer_of, lines, marked

from tpucases.in_env.rehearsal.messages import Place
from tpucases.in_env.rehearsal.rounding import BOUND, Result, Rounding, Twin, movement

NAN, INF = math.nan, math.inf
CALLER = Place("train.py", 99)


@pytest.mark.parametrize(
    ("exact", "rounded", "size"),
    [
        ([2, 2], [3, 3], 0.5),
        ([1, 2], [1, NAN], INF),
        ([1, 2], [1, INF], INF),
        ([1, -INF], [NAN, -INF], INF),
        ([NAN, 2], [NAN, NAN], 0),
        ([1, -INF, 2], [-INF, 1, 2], 0),  # a mask that falls elsewhere
        ([1e-9], [1e-3], 0.01),  # near zero
        ([2e38], [-2e38], 2),
        ([], [], 0),
    ],
)
def test_how_far_a_result_has_moved(exact, rounded, size):
    assert movement(np.float32(exact), np.float32(rounded)).size == pytest.approx(size, rel=1e-4)


def test_the_element_that_is_shown_is_the_one_that_moved_most():
    exact = np.ones(3_000_000, "float32")
    rounded = exact.copy()
    rounded[[5, 1_500_000, -1]] = 2, 7, 3
    assert movement(exact, rounded)[1:] == (1, 7)


class Heard(list):
    """As much of a session as the comparison uses."""

    tell_once = list.append

    def place(self):
        return CALLER

    def progressed(self):
        pass


def warnings_of(step, single=True, from_gradient=False, training=False):
    """`step` gives one value, for the share of the rounding error that each of five products gets."""
    weights = [Result(False, True, lambda: np.ones(3))] * training

    def run(chosen, share):
        value = np.float32([step([share * (product in chosen) for product in range(5)])])
        return [Result(single, from_gradient, lambda: value), *weights]

    heard = Heard()
    Rounding(heard).compare("step", lambda: Twin(run((), 0), 5, run, lambda product: Place("train.py", 10 + product)))
    return heard


def test_the_line_is_that_of_the_product_that_does_it_alone():
    (warning,) = warnings_of(lambda shares: 2 + 0.01 * shares[0] + 3 * shares[3])
    assert warning.place.line == 13
    assert "is 2 in float32, and 5.01 with" in warning.text


def test_where_no_line_does_it_alone_the_caller_is_named():
    assert [warning.place for warning in warnings_of(lambda shares: 1 + sum(shares) * BOUND / 4)] == [CALLER]


@pytest.mark.parametrize(("single", "tie"), [(True, 0.5), (True, 0), (False, 0.5)])
def test_a_result_that_only_jumps_is_let_be(single, tie):
    assert not warnings_of(lambda shares: float(shares[0] > tie), single)


@pytest.mark.parametrize(
    ("change", "single", "training", "warns"),
    [
        (0.24, False, False, False),
        (0.26, False, False, True),
        (0.49, True, True, False),
        (0.51, True, True, True),
        (5, False, True, False),
    ],
)
def test_the_bounds(change, single, training, warns):
    assert bool(warnings_of(lambda shares: 1 + change * shares[0], single, training=training)) == warns


def test_a_gradient_may_move_but_not_turn_to_nan():
    assert not warnings_of(lambda shares: 1 + shares[0], from_gradient=True)
    assert warnings_of(lambda shares: NAN if shares[0] else 1, from_gradient=True)


def test_a_second_run_that_fails_gives_a_note_and_no_warning():
    (note,) = warnings_of(lambda shares: 1 / (1 - shares[0]))
    assert type(note).__name__ == "Note" and "did not run, as it failed with ZeroDivisionError" in note.text


def rehearsed(tpucases, tmp_path, script, *arguments):
    """The warnings, which must be at the marked lines, and what the script printed."""
    (tmp_path / "script.py").write_text(script)
    done = tpucases("rehearse", "script.py", "--no-compiler", "--json", *arguments)
    answer = answer_of(done)
    assert answer["verdict"] == "traced", done.stdout
    warnings = [warning for warning in answer["warnings"] if warning["case"] not in ("recompilation", "tile_padding")]
    assert lines(warnings) == marked(tmp_path / "script.py", "warning")
    texts = ["{message} Fix: {fix}".format(**warning) for warning in warnings]
    assert all("a model of the chip, not a measurement" in text for text in texts)
    return texts, re.findall(r"^\| (.*)", done.stderr, re.MULTILINE)


ON_JAX = """
import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax

rng = np.random.default_rng(0)
points, weights = np.float32(rng.normal(size=(256, 64)) + 30), np.float32(rng.normal(size=(64, 64)) / 8)

def distance(x, products):
    squares = (x * x).sum(1)
    return jnp.sqrt(squares[:, None] + squares[None] - 2 * products + 1).mean()

def step(x):
    hidden = jnp.tanh((x - 30) @ weights)
    products = x @ x.T  # warning: matmul_precision
    return x + 1, distance(x, products) + (hidden @ weights).mean()

step, first = jax.jit(step, donate_argnums=0), jnp.array(points)
second, value = step(first)
step(second)
print(f"{value:.6g}", first.is_deleted(), second.is_deleted())

def covariance(_, x):
    return None, x.T @ x / len(x) - jnp.outer(x.mean(0), x.mean(0))  # warning: matmul_precision

jax.pmap(lambda x: jax.lax.scan(jax.checkpoint(covariance), None, x))(np.tile(points + 100, (8, 2, 1, 1)))
edges = np.float32([[[[1, -1]]]])
jax.jit(lambda x: jax.lax.conv(x, edges, (1, 1), "VALID"))(points[None, None] + 1000)  # warning: matmul_precision

@jax.jit
def counted(x, turns):
    turn = lambda _, total: total + distance(x, x @ x.T)  # warning: matmul_precision
    return jax.lax.fori_loop(0, turns, turn, 0.0)

counted(points, 2)

for precision in ("high", "highest", jax.lax.DotAlgorithmPreset.F32_F32_F32):
    jax.jit(lambda x: distance(x, jnp.matmul(x, x.T, precision=precision)))(points)
with jax.default_matmul_precision("highest"):
    jax.jit(lambda x: distance(x, x @ x.T))(points)

@jax.jit
def noisy(x):
    jax.debug.print("once")
    return distance(x, x @ x.T)

noisy(points).block_until_ready()
jax.effects_barrier()

@jax.jit
def endless_when_rounded(x):
    return jax.lax.while_loop(lambda left: ~(left < 0), lambda left: left - distance(x, x @ x.T), 20.0)

endless_when_rounded(points)

@jax.jit
def accuracy_at_a_tie(x):
    return jnp.mean((x @ jnp.eye(2)).argmax(1) == 1)

print(accuracy_at_a_tie(np.float32([[1, 1.001]])))

@functools.partial(jax.jit, donate_argnums=0)
def train(layers, x):
    def loss(layers):
        hidden = x
        for kernel, bias in layers:
            hidden = jnp.tanh(jax.nn.standardize((hidden @ kernel + bias) @ kernel, axis=0))
        return jnp.mean((hidden - x) ** 2)

    value, gradients = jax.value_and_grad(loss)(layers)
    adam = optax.adam(0.1)
    return optax.apply_updates(layers, adam.update(gradients, adam.init(layers))[0]), value

layers, _ = train([(weights, np.zeros(64, "float32"))] * 3, points - 30)
train(layers, points - 30)
print(layers[0][0].is_deleted())
"""


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.6.2", "0.12.1", "0.12.2"])
def test_on_jax(tpucases, tmp_path, version):
    texts, printed = rehearsed(tpucases, tmp_path, ON_JAX, "--jax", version)
    value = printed[0].split()[0]
    assert printed == [f"{value} True True", "once", "1.0", "True"]
    assert f"step is {value} in float32, and nan with" in texts[0]
    assert "nan" not in texts[1]


ON_TENSORFLOW = """
import numpy as np
import tensorflow as tf

strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
rng = np.random.default_rng(0)
points = np.float32(rng.normal(size=(256, 64)) + 30)
with strategy.scope():
    calls = tf.Variable(0.0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)
    kernel, bias = tf.Variable(np.float32(rng.normal(size=(64, 64)) / 8)), tf.Variable(tf.zeros(64))

def run(step, x):
    def on_the_tpu(x):
        return strategy.experimental_local_results(strategy.run(step, [x]))[0]

    return tf.function(on_the_tpu)(x)

def distance(x, products):
    squares = tf.reduce_sum(x * x, 1)
    return tf.reduce_mean(tf.sqrt(squares[:, None] + squares[None] - 2 * products + 1))

def step(x):
    calls.assign_add(1.0)
    hidden = tf.tanh((x - 30) @ kernel)
    products = tf.matmul(x, x, transpose_b=True)  # warning: matmul_precision
    return tf.distribute.get_replica_context().all_reduce("SUM", distance(x, products) + tf.reduce_mean(hidden))

print(f"{run(step, points):.6g}", calls.numpy())

def edges(x):
    return tf.nn.conv2d(x, tf.reshape([1.0, -1.0], [1, 2, 1, 1]), 1, "VALID")  # warning: matmul_precision

run(edges, points[None, ..., None] + 1000)

def endless_when_rounded(x):
    products = tf.einsum("ik,jk->ij", x, x)  # warning: matmul_precision
    return tf.while_loop(lambda left: ~(left < 0), lambda left: [left - distance(x, products)], [20.0])

run(endless_when_rounded, points)

def on_the_host(x):
    tf.compat.v1.tpu.outside_compilation(lambda: tf.py_function(lambda: print("host"), [], []))
    return distance(x, x @ tf.transpose(x))

run(on_the_host, points)
run(lambda x: tf.sqrt(tf.random.uniform([]) + 1e-9) * 100 + x @ kernel, points - 30)

@tf.function
def train(x):
    with tf.GradientTape() as tape:
        hidden = (x @ kernel + bias) @ kernel
        loss = tf.reduce_mean((tf.tanh(hidden - tf.reduce_mean(hidden, 0)) - x) ** 2)
    gradient = tf.distribute.get_replica_context().all_reduce("SUM", tape.gradient(loss, bias))
    first_of_adam = gradient / (abs(gradient) + 1e-7)
    moment.assign(first_of_adam)
    return loss, first_of_adam

with strategy.scope():
    moment = tf.Variable(tf.zeros(64), synchronization=tf.VariableSynchronization.ON_READ)
run(train, points - 30)

tf.config.experimental.enable_tensor_float_32_execution(False)
run(lambda x: distance(x, x @ tf.transpose(x)), points)
"""


@pytest.mark.slow
def test_on_tensorflow(tpucases, tmp_path):
    texts, printed = rehearsed(tpucases, tmp_path, ON_TENSORFLOW, "--cores=2")
    value = printed[0].split()[0]
    assert printed == [f"{value} 1.0", "host", "host"]
    assert f"is {value} in float32, and nan with" in texts[0]
    assert "Fix: call `tf.config.experimental.enable_tensor_float_32_execution(False)`" in texts[0]
