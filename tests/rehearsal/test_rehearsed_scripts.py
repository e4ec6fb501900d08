"""Scripts and notebooks of the kinds that people run on TPUs, each rehearsed as it is. test_docs.py has examples/."""

import json
from pathlib import Path

import pytest
from answers import answer_of, json_of

FOLDER = Path(__file__).parents[1] / "rehearsals"
pytestmark = pytest.mark.slow

# By file: its arguments, the least number of programs, and the cases of its warnings.
SOUND = {
    "tfrecords.py": ([], 3, ["tpu_name_missing"]),
    "transfer_learning.ipynb": ([], 2, []),
    "transformer.py": ([], 1, []),
    "unet.py": ([], 2, []),
    "gan.py": (["--", "--batch", "32"], 1, []),
    "ctc.py": ([], 1, []),
    "vae.py": ([], 1, ["py_function_input"]),
    "host_loop.py": ([], 1, []),
}
# By file: a finding's case, op and layer, and words from its line.
FAULTY = {
    "ctc_sparse.py": ("unsupported_op", "CTCLoss", None, "ctc_loss("),
    "validation_only.py": ("unsupported_op", "PyFunc", None, "numpy_function"),
    "last_batch.py": ("partial_batch", None, None, "tf.reshape"),
    "outside_scope.py": ("model_outside_scope", None, None, "model.compile"),
}


def rehearsed(tpucases, name, *arguments):
    before = sorted(FOLDER.iterdir())
    done = tpucases("rehearse", FOLDER / name, "--no-compiler", "--json", *arguments)
    assert sorted(FOLDER.iterdir()) == before
    return answer_of(done)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_script_is_traced(tpucases, name):
    arguments, programs, warnings = SOUND[name]
    answer = rehearsed(tpucases, name, "--budget=300", *arguments)
    assert answer["verdict"] == "traced", json.dumps(answer, indent=1)
    assert len(answer["programs"]) >= programs
    assert all(0 < one["memory"]["floor_bytes"] < one["memory"]["limit_bytes"] for one in answer["programs"])
    assert {(one["memory"]["needed_bytes"], one["compiles"]) for one in answer["programs"]} == {(None, False)}
    assert [warning["case"] for warning in answer["warnings"]] == warnings


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_script_fails_at_its_own_line(tpucases, name):
    *what, words = FAULTY[name]
    answer = rehearsed(tpucases, name)
    found = [one for one in answer["findings"] if [one["case"], one["op"], one["layer"]] == what]
    assert found, json.dumps(answer, indent=1)
    lines = (FOLDER / name).read_text().splitlines()
    assert (answer["verdict"], found[0]["file"]) == ("fails", name)
    assert words in lines[found[0]["line"] - 1]
    assert found[0]["fix"]


@pytest.mark.parametrize("outside", ["Sequential", "Adam", "compile"])
def test_keras_3_is_stopped_at_the_line_outside_the_scope(rehearse, outside):
    steps = [
        "model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(1)])",
        "optimizer = tf.keras.optimizers.Adam()" if outside == "Adam" else "optimizer = 'adam'",
        "model.compile(optimizer, 'mse')",
    ]
    lines = [
        "import tensorflow as tf",
        "strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect('local'))",
        *(step if outside in step else f"with strategy.scope(): {step}" for step in steps),
        "model.fit(tf.data.Dataset.from_tensors((tf.ones([16, 4]), tf.ones([16, 1]))))",
    ]
    answer, _ = rehearse("\n".join(lines))
    found = answer.findings[0]
    assert (answer.verdict, found.case) == ("fails", "model_outside_scope") and outside in found.source, answer


def test_a_fault_that_only_the_compiler_finds_is_never_called_ok(tpucases):
    done = tpucases("rehearse", FOLDER / "int64_graph.py", "--no-compiler")
    text = " ".join(done.stdout.split())
    assert (done.returncode, text.split(":")[0]) == (0, "traced")
    assert "Not checked, as the TPU compiler did not run: whether it accepts each program (64-bit types" in text


SILENT = """
import tensorflow as tf
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
images = tf.data.Dataset.from_tensors(tf.zeros([1024, 1024, 3])).repeat().shuffle(10**7)
next(iter(images))

def square(x):
    return tf.reduce_sum(tf.matmul(x, x, transpose_b=True) ** 2)

@tf.function
def step(x):
    return strategy.experimental_local_results(strategy.run(square, [x]))[0]

for size in range(1, 6):
    print(float(step(tf.ones([size, 1]))))
print(float(step(tf.zeros([256, 257, 4]))))
print(float(step(tf.ones([6144, 6144]))))
"""


def test_warnings_and_a_step_that_is_too_slow_to_execute(tpucases, tmp_path):
    (tmp_path / "silent.py").write_text(SILENT)
    first = tpucases("rehearse", "silent.py", "--no-compiler", "--json", "--cores=2")
    answer = json_of(first)
    assert answer["verdict"] == "traced", first.stdout
    warnings = [(one["case"], one["line"]) for one in answer["warnings"]]
    assert warnings == [("shuffle_buffer_memory", 4), ("tile_padding", 16)]
    printed = [line for line in first.stderr.splitlines() if line.startswith("|")]
    assert printed == [f"| {n**2}.0" for n in (1, 2, 3, 4, 5, 0, 0)]
    assert [one["executed"] for one in answer["programs"]] == [True] * 6 + [False]


def test_connect_is_broken_in_tensorflow_2_15(tpucases):
    answer = rehearsed(tpucases, "ctc.py", "--tf", "2.15.1")
    assert [(one["case"], one["line"]) for one in answer["findings"]] == [("resolver_connect_typeerror", 7)]


LEGACY = """
import tensorflow as tf
resolver = tf.distribute.cluster_resolver.TPUClusterResolver()
tf.config.experimental_connect_to_cluster(resolver)
tf.tpu.experimental.initialize_tpu_system(resolver)
with tf.distribute.TPUStrategy(resolver).scope():
    model = tf.keras.Sequential([tf.keras.Input([8]), tf.keras.layers.Dense(1)])
    model.compile(tf.keras.optimizers.legacy.SGD(), "mse")
model.fit(tf.data.Dataset.from_tensors((tf.ones([8]), [1.0])).repeat(640).batch(32, drop_remainder=True))
"""


def test_an_upgrade_that_breaks_a_script(tpucases, tmp_path):
    (tmp_path / "train.py").write_text(LEGACY)
    done = tpucases("upgrade", "2.15.1", "2.22.0", "--script", "train.py", "--no-compiler", "--json", "--out", "out")
    comparison = json_of(done)
    assert [one["verdict"] for one in comparison["rehearsals"]] == ["traced", "fails"]
    assert [one["case"] for one in comparison["changes"] if one["worse"]] == ["train.py", "keras3_legacy_optimizer"]
    assert done.returncode == 1
    assert (tmp_path / "out/2.22.0/index.html").exists()
