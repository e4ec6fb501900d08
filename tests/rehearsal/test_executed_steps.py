"""What a rehearsal finds by executing steps: faults in Pallas kernels, NaN, and layouts that match no weight."""

import re

import pytest
from answers import answer_of, marked


def rehearsed(tpucases, tmp_path, script, *arguments):
    """Its findings and warnings must be at the marked lines. `None` marks one that has no case."""
    (tmp_path / "script.py").write_text(script)
    done = tpucases("rehearse", "script.py", "--no-compiler", "--json", *arguments)
    answer = answer_of(done)
    assert answer["traceback"] is None, answer["traceback"]
    for key, mark in [("findings", "fault"), ("warnings", "warning")]:
        said = [(str(one["case"]), one["line"]) for one in answer[key] if one["case"] != "tile_padding"]
        assert sorted(said) == sorted(marked(tmp_path / "script.py", mark)), (answer[key], answer["notes"])
    assert not [note for note in answer["notes"] if "failed with" in note]
    assert "Traceback" not in done.stderr
    return answer


KERNELS = """
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.sharding import PartitionSpec as P

def like(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype)

def rows(index_map):
    return pl.BlockSpec((8, 128), index_map)

def double(x_ref, out_ref):
    out_ref[...] = 2 * x_ref[...]

def add(x_ref, out_ref):
    out_ref[...] += x_ref[...]

def past_end(x_ref, out_ref):
    start = pl.multiple_of(8 * pl.program_id(0) + 8, 8)
    out_ref[...] = x_ref[pl.ds(start, 8), :]  # fault: pallas_read_past_end

def chosen(_, x_ref, out_ref, scratch_ref):
    scratch_ref[...] = x_ref[...]
    out_ref[...] = scratch_ref[...]

def copied(x_ref, out_ref):
    pltpu.sync_copy(x_ref, out_ref)

def long(x_ref, out_ref):
    out_ref[...] = x_ref[...]

x = np.ones((32, 128), "float32")
own, shifted, first = rows(lambda i: (i, 0)), rows(lambda i: (i + 1, 0)), rows(lambda i: (0, 0))

def tiled(source, target):
    return {"grid": (4,), "in_specs": [source], "out_specs": target}

@jax.jit
def outside(x):
    jax.debug.print("once")
    return pl.pallas_call(double, like(32, 128), **tiled(shifted, own))(x)  # fault: pallas_index_map

def picked(blocks, x):
    grid = pltpu.PrefetchScalarGridSpec(
        1, (2,), [rows(lambda i, blocks: (blocks[i], 0))], rows(lambda i, _: (i, 0)), [pltpu.VMEM((8, 128), "float32")]
    )
    return pl.pallas_call(chosen, like(16, 128), grid_spec=grid)(blocks, x)  # fault: pallas_index_map

def on_each_core(function):
    mesh = jax.sharding.Mesh(jax.devices(), "data")
    return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=P("data"), out_specs=P("data"), check_vma=False))

outside(x)
on_each_core(picked)(np.int32([3, 0] * 7 + [3, 4]), np.tile(x, (8, 1)))  # wrong on the last core alone
pl.pallas_call(past_end, like(32, 128), grid=(4,), out_specs=own)(x)
pl.pallas_call(double, like(16, 128), **tiled(own, rows(lambda i: (i % 2, 0))))(x)  # fault: pallas_output_revisited
pl.pallas_call(add, like(8, 128), **tiled(own, first))(x)  # warning: pallas_output_not_zeroed
pl.pallas_call(add, like(8, 128, dtype="int32"), **tiled(own, first))(np.int32(x))  # warning: pallas_output_not_zeroed

# Sound, with a short last block, and after the interpreter has failed.
assert on_each_core(pl.pallas_call(double, like(28, 128), **tiled(own, own)))(np.tile(x[:28], (8, 1))).min() == 2
pl.pallas_call(copied, like(32, 128), in_specs=[pl.BlockSpec(memory_space=pl.ANY)])(x)
pl.pallas_call(long, like(8, 128), grid=(100_000,), in_specs=[first], out_specs=first)(x)
jax.effects_barrier()
"""

NANS_ON_JAX = """
import functools
import os

os.environ["KERAS_BACKEND"] = "jax"

import jax
import jax.numpy as jnp
import keras
import numpy as np

x, ids = np.float32([0, 1, 2, 3]), np.int32([1, 4])

@functools.partial(jax.jit, donate_argnums=(0, 1))
def looks_up(table, key, ids):
    def loss(table):
        known = jnp.take(table, ids - 1)
        return (known * jnp.take(table, ids)).sum()  # warning: index_out_of_bounds
    return table - jax.grad(loss)(table), jax.random.fold_in(key, 1)

@functools.partial(jax.jit, donate_argnums=0)
def descends(weight):
    return weight - 1, jnp.log(weight)

@jax.jit
def norm_at_zero(x):
    return jax.grad(lambda x: jnp.sqrt(x * x).sum() + x.var())(x)

looks_up(jnp.array(x), jax.random.key(0), ids)
weight = jnp.float32(0.5)
for _ in range(3):
    weight, _ = descends(weight)  # warning: None
norm_at_zero(x)  # warning: None

# Each of these is meant, or was there before.
gaps = np.float32([np.nan, 1, 2, 3])
def masks(x): return jnp.where(x > 9, x, jnp.nan)
def pads(x): return jnp.pad(x, 1, constant_values=np.nan)
def fills(x): return jnp.take(x, ids, fill_value=np.nan)
def closes_over(x): return x + gaps
def by_class(x): return x / x
def passes_on(x): return x.sum()
def mean_of_each_core(x): return x.sum() / (x > 0).sum()

for function in (masks, pads, fills, closes_over, by_class):
    assert np.isnan(jax.jit(function)(x)).any()
assert np.isnan(jax.jit(passes_on, donate_argnums=0)(jnp.array(gaps)))
assert np.isnan(jax.pmap(mean_of_each_core)(x[:, None])).any()

layouts = keras.distribution.LayoutMap(keras.distribution.DeviceMesh((2, 4), ["batch", "model"]))
layouts[".*up/kernel"] = (None, "model")
layouts[".*feedforward/kernel"] = (None, "model")  # warning: keras_layout_unmatched
layouts[".*later/kernel"] = (None, "model")
layouts[".*up/output"] = ("batch", None)
keras.distribution.set_distribution(keras.distribution.ModelParallel(layout_map=layouts, batch_dim_name="batch"))
for name in ("up", "later"):
    keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, name=name)]).predict_on_batch(np.ones((2, 4)))
"""


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.6.2", "0.12.1"])
def test_kernels_go_through_the_tpu_interpreter(tpucases, tmp_path, version):
    # The older interpreter lets a block be visited twice.
    script = KERNELS.replace("# fault: pallas_output_revisited", "") if version == "0.6.2" else KERNELS
    answer = rehearsed(tpucases, tmp_path, script, "--jax", version)
    assert re.findall(r"kernel (\w+) was not checked.*?: (.*?)\.", "\n".join(answer["notes"])) == [
        ("long", "it would be too slow there")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.6.2", "0.12.1"])
def test_nan_and_layouts_on_jax(tpucases, tmp_path, version):
    answer = rehearsed(tpucases, tmp_path, NANS_ON_JAX, "--jax", version)
    assert answer["verdict"] == "traced"
    assert answer["warnings"][1]["message"] == "descends gave NaN in call 2, on inputs that held none."


NANS_ON_TENSORFLOW = """
import numpy as np
import tensorflow as tf

resolver = tf.distribute.cluster_resolver.TPUClusterResolver("local")
tf.tpu.experimental.initialize_tpu_system(resolver)
strategy = tf.distribute.TPUStrategy(resolver)
with strategy.scope():
    weight, table = tf.Variable(1.5), tf.Variable(tf.ones([4]))

def step(function):
    def run(*arguments):
        return strategy.experimental_local_results(strategy.run(function, arguments))
    run.__name__ = function.__name__
    return tf.function(run, autograph=False)

@step
def descends():
    weight.assign(tf.math.log(weight))

@step
def root(x): return tf.reduce_mean(tf.sqrt(x))

@step
def reads(): return weight + 1

@step
def passes_on(x): return tf.reduce_sum(x)

@step
def masks(x): return tf.where(x > 0, x, np.nan)

@step
def by_class(x): return x / x

@step
def short_batch(x): return tf.distribute.get_replica_context().all_reduce("sum", tf.reduce_mean(x))

@step
def looks_up(ids): return tf.gather(table, ids)

for _ in range(3):
    descends()  # warning: None
for _ in range(2):
    root(tf.constant([-1.0, 1]))  # warning: None
assert np.isnan(reads()).all() and np.isnan(passes_on(tf.constant([np.nan, 1]))).all()
assert np.isnan(masks(tf.zeros([2]))).all() and np.isnan(by_class(tf.constant([0.0, 1]))).any()
batches = strategy.experimental_distribute_dataset(tf.data.Dataset.from_tensor_slices(tf.ones([5])).batch(4))
assert np.isnan([short_batch(batch) for batch in batches]).any()
looks_up(tf.constant([1, 4]))  # warning: gather_out_of_range
root(tf.constant([-1.0, 1, 1]))
step(tf.math.log)(tf.constant(-1.0))  # a step has given zeros by now, so the values are not the script's own
"""


@pytest.mark.slow
def test_nan_on_tensorflow(tpucases, tmp_path):
    answer = rehearsed(tpucases, tmp_path, NANS_ON_TENSORFLOW, "--cores=2")
    assert answer["verdict"] == "traced"
    assert answer["warnings"][0]["message"] == "descends gave NaN in call 3, on inputs that held none."
