"""With no compiler to refuse it, a step that is too big never takes this machine's memory. Only the floor may fail."""

from pathlib import Path

import pytest
from answers import answer_of, lines, places

from tpucases.catalog import read_case
from tpucases.frameworks import JAX
from tpucases.machine import choose_target
from tpucases.records import NO_COMPILER
from tpucases.running.runner import Runner

SCRIPTS = Path(__file__).parents[1] / "rehearsals"
MODELS = Path(__file__).parents[1] / "sample_models.py"
pytestmark = pytest.mark.slow

# Each takes 6 GiB or more, which newer releases allocate inside a library, outside the compiler's plan.
HIDDEN_IN_TENSORFLOW = """import tensorflow as tf
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
@tf.function
def step(x):
    return strategy.run(lambda x: tf.reduce_sum(tf.nn.softmax(x @ tf.transpose(x)) @ x), [x])
step(tf.ones([40_000, 2]))
"""
HIDDEN_IN_JAX = """import jax
jax.jit(lambda x: (jax.nn.softmax(x @ x.T) @ x).sum())(jax.numpy.ones((40_000, 2)))
"""
PEAK = "import resource; print('peak', resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"


@pytest.mark.parametrize("code", [HIDDEN_IN_TENSORFLOW, HIDDEN_IN_JAX], ids=["TensorFlow", "JAX"])
def test_a_step_that_fits_the_chip_and_not_the_host_is_not_executed(tpucases, tmp_path, code):
    (tmp_path / "train.py").write_text(code + PEAK)
    done = tpucases("rehearse", "train.py", "--no-compiler", "--cores=1", "--json")
    answer = answer_of(done)
    assert (answer["verdict"], answer["warnings"]) == ("traced", [])
    assert [one["executed"] for one in answer["programs"]] == [False]
    assert "too big for this machine" in answer["notes"][-1]
    assert int(done.stderr.partition("| peak ")[2].split()[0]) < 2 * 2**20


def test_an_estimate_warns_and_never_fails(tpucases):
    answer = answer_of(tpucases("rehearse", SCRIPTS / "long_attention.py", "--no-compiler", "--json"))
    assert (answer["verdict"], lines(answer["warnings"])) == ("traced", {("hbm_out_of_memory", 14)})
    assert "estimated" in answer["warnings"][0]["message"]
    model = answer_of(tpucases("check", f"{MODELS}:wide", "--batch-size=65536", "--no-compiler", "--json"))
    assert (model["verdict"], {one["case"] for one in model["warnings"]}) == ("traced", {"hbm_out_of_memory"})


def test_results_that_the_host_cannot_hold_stop_the_script(tpucases, tmp_path):
    whole = "tf.cast(x @ tf.transpose(x), tf.bfloat16)"
    code = HIDDEN_IN_TENSORFLOW.replace("tf.reduce_sum(tf.nn.softmax(x @ tf.transpose(x)) @ x)", whole)
    (tmp_path / "train.py").write_text(code.replace("40_000", "150_000"))
    answer = answer_of(tpucases("rehearse", "train.py", "--no-compiler", "--json"))
    assert answer["verdict"] == "unknown" and "results of 42 GiB" in answer["reason"]


def test_a_models_floor_is_its_weights_its_optimizer_and_its_batch(tpucases, tmp_path):
    (tmp_path / "flat.py").write_text(
        "import keras\ndef model(): return keras.Sequential([keras.Input([2**14]), keras.layers.Dense(64)])"
    )
    small, large = (
        answer_of(tpucases("check", "flat.py:model", f"--batch-size={batch}", "--no-compiler", "--json"))
        for batch in (256, 2**18)
    )
    weights, example = (2**14 + 1) * 64 * 4, (2**14 + 64) * 4
    assert small["memory"]["floor_bytes"] == pytest.approx(3 * weights + 256 * example, abs=100)  # Adam keeps two more
    assert (small["verdict"], small["memory"]["needed_bytes"]) == ("traced", None)
    assert (large["verdict"], places(large)) == ("fails", [("hbm_out_of_memory", None, None)])


def test_a_model_that_would_take_this_machines_memory_is_stopped(tpucases, tmp_path):
    """The child is told that little is free, so that the test takes little."""
    (tmp_path / "sitecustomize.py").write_text(
        "import builtins, io\nreal = open\n"
        "builtins.open = lambda f, *a, **k: io.StringIO('MemAvailable: 2000000') if f == '/proc/meminfo' and not a "
        "else real(f, *a, **k)"
    )
    (tmp_path / "large.py").write_text("import time\ndef model(): held = b'1' * 2**31; time.sleep(60)")
    answer = answer_of(tpucases("check", "large.py:model", "--json", env={"PYTHONPATH": str(tmp_path)}))
    assert answer["verdict"] == "unknown" and "most of this machine's free memory" in answer["reason"]


STATE = """import jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
mesh = Mesh(jax.devices(), "data")
def lower(*spec, **kind):
    state = jax.ShapeDtypeStruct((2**16, 2**17), "float32", sharding=NamedSharding(mesh, P(*spec), **kind))
    total = jax.jit(lambda state: jax.device_put(state, NamedSharding(mesh, P("data")))[:, 0].sum())
    return total.lower(state).compile()
lower("data").memory_analysis()
lower()
lower(memory_kind="pinned_host")
"""


def test_a_jax_floor_counts_one_cores_share_of_what_is_on_the_chip(tpucases, tmp_path):
    (tmp_path / "train.py").write_text(STATE)
    answer = answer_of(tpucases("rehearse", "train.py", "--no-compiler", "--json"))
    assert [one["memory"]["floor_bytes"] for one in answer["programs"]] == [2**32, 2**35, 0]
    assert lines(answer["findings"]) == {("jax_hbm_out_of_memory", 7)}
    assert any("described the CPU's program" in note for note in answer["notes"])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (HIDDEN_IN_JAX, "needs a real TPU: the program is too big"),
        ("rig.compile(lambda x: x).lower(1.0).compile().memory_analysis()", NO_COMPILER),
    ],
    ids=["too big", "asks libtpu"],
)
def test_a_jax_case_that_declares_no_need_is_still_stopped(write_case, body, reason):
    case = read_case(write_case(fixed=f"rig.devices()\n{body}", constants="FRAMEWORK = 'jax'"), "other")
    python = JAX.releases.python(None, JAX.releases.default)
    with Runner(python, choose_target("virtual-tpu", compiler=False), framework=JAX) as runner:
        outcome = runner.run(case, "fixed")
    assert (outcome.verdict, outcome.seen[: len(reason)]) == ("skipped", reason)
