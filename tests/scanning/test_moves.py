"""The table of names that have only moved."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tpucases.environments.building import build
from tpucases.environments.early_recipes import OLD_JAX, OLD_TENSORFLOW
from tpucases.frameworks import JAX, TENSORFLOW
from tpucases.processes.variables import CPU_ONLY
from tpucases.scanning.releases.moves import REQUIRED, TABLE, move_of
from tpucases.scanning.releases.table import releases_of

MOVES = {name: move_of(name) for name in json.loads(TABLE.read_text())}
# New names that only compute, so that any arguments are harmless.
COMPUTING = re.compile(
    r"(tensorflow\.)?keras\.(layers|losses|metrics|activations|constraints|regularizers|backend|optimizers\.schedules)\."
    r"|.*\.to_categorical$|tensorflow\.(math|linalg|signal|nn|image)\.|jax\.(numpy|nn|tree_util)\."
)
# Random numbers, the state of the process, what needs a graph, and layers that are not there to be called.
NOT_COMPARABLE = re.compile(
    r"(?i)random|truncated_normal|dropout$|empty|\.(set_|clear_|manual_|print_|get_uid|placeholder|learning_)|\.(Input)?Layer$"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tensorflow.log", "tensorflow.math.log"),
        ("tensorflow.random_uniform", "tensorflow.random.uniform"),
        ("tensorflow.gfile.GFile", "tensorflow.io.gfile.GFile"),
        ("tensorflow.VERSION", "tensorflow.version.VERSION"),
        (
            "tensorflow.contrib.cluster_resolver.TPUClusterResolver",
            "tensorflow.distribute.cluster_resolver.TPUClusterResolver",
        ),
        ("tensorflow.keras.layers.experimental.preprocessing.Rescaling", "tensorflow.keras.layers.Rescaling"),
        ("tensorflow.keras.experimental.CosineDecay", "tensorflow.keras.optimizers.schedules.CosineDecay"),
        ("keras.layers.normalization.BatchNormalization", "keras.layers.BatchNormalization"),
        ("keras.layers.advanced_activations.LeakyReLU", "keras.layers.LeakyReLU"),
        ("keras.layers.merge.concatenate", "keras.layers.concatenate"),
        ("keras.layers.recurrent.LSTM", "keras.layers.LSTM"),
        ("keras.layers.core.Dense", "keras.layers.Dense"),
        ("keras.engine.topology.Layer", "keras.layers.Layer"),
        ("keras.utils.np_utils.to_categorical", "keras.utils.to_categorical"),
        ("keras.optimizers.adam", "keras.optimizers.Adam"),
        ("keras.preprocessing.text.Tokenizer", "tensorflow.keras.preprocessing.text.Tokenizer"),
        ("jax.tree_map", "jax.tree_util.tree_map"),
        ("jax.tree_leaves", "jax.tree_util.tree_leaves"),
        ("jax.numpy.product", "jax.numpy.prod"),
    ],
)
def test_a_well_known_move(old, new):
    assert move_of(old).to == new


@pytest.mark.parametrize(
    "name",
    [
        "",
        "tensorflow.Session",
        "tensorflow.placeholder",
        "tensorflow.train.AdamOptimizer",
        "tensorflow.losses.softmax_cross_entropy",
        "tensorflow.parse_single_example",  # its twin takes `name` and `example_names` the other way round
        "tensorflow.image.resize_images",  # and this one's samples other pixels
        "tensorflow.contrib.distribute.TPUStrategy",
        "tensorflow.keras.optimizers.legacy.Adam",
        "tensorflow.keras.optimizers.experimental.Adam",  # it is `optimizers.Adam` on 2.15.1, and not on 2.9.3
        "keras.layers.core",
        "keras.layers.core.np",
        "keras.layers.Dense",
        "jax.experimental.shard_map.shard_map",
    ],
)
def test_a_name_that_has_not_simply_moved(name):
    assert move_of(name) is None


def test_a_move_tells_how_far_the_arguments_agree():
    assert move_of("keras.layers.advanced_activations.LeakyReLU").positional is None
    assert move_of("keras.utils.np_utils.to_categorical").positional == 2  # `dtype` is gone
    assert move_of("keras.layers.core.Dense").defaults == {}
    assert move_of("keras.layers.recurrent.GRU").defaults["reset_after"] == ("False", "True")
    assert move_of("keras.layers.pooling.AveragePooling2D").defaults == {"pool_size": ("(2, 2)", REQUIRED)}


def test_the_default_release_lacks_each_old_name_and_has_each_new_one():
    tensorflow, jax = (
        next(one for one in releases_of(framework.name) if one.release.version == framework.releases.default)
        for framework in (TENSORFLOW, JAX)
    )
    for old, move in MOVES.items():
        names = jax if old.startswith("jax.") else tensorflow
        value = names.find(move.to.split(".")).value
        assert names.find(old.split(".")).lacking is not None, f"{old}: run scripts/record_moves.py"
        assert value is not None and not names.is_stub(value), f"{move.to}: run scripts/record_moves.py"
        assert not re.search(r"\.(_|(python|src|compat)\.)", f"{old} {move.to}")


def answers(python, asked, folder):
    (folder / "asked.json").write_text(json.dumps(asked))
    variables = CPU_ONLY | {"JAX_PLATFORMS": "cpu", "KERAS_BACKEND": "tensorflow", "TF_USE_LEGACY_KERAS": "0"}
    command = [python, Path(__file__).with_name("move_trials.py"), "asked.json", "answer.json"]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return json.loads((folder / "answer.json").read_text())


def compared(framework, old_pythons, folder):
    """How many moves gave numbers on their old release, and a line for each whose new name gives others."""
    old = {}
    for version, python in old_pythons.items():
        sample = [
            name
            for name, move in MOVES.items()
            if (name.startswith("jax.") if framework is JAX else move.seen_on == version) and not move.defaults
            if COMPUTING.match(move.to) and not NOT_COMPARABLE.search(move.to)
        ]
        old |= {name: trials for name, trials in answers(python, dict.fromkeys(sample), folder).items() if trials}
    asked = {}
    for name, trials in old.items():
        asked[MOVES[name].to] = sorted({*trials, *asked.get(MOVES[name].to, ())})
    new = answers(framework.releases.python(None, framework.releases.default), asked, folder)
    faults = []
    for name, theirs in old.items():
        ours = new[MOVES[name].to]
        common = sorted(theirs.keys() & ours.keys())  # a later release refuses more nonsense, such as a rate of 2
        differing = [trial for trial in common if not agree(ours[trial], theirs[trial])]
        if differing or not common:
            faults.append(f"{name} -> {MOVES[name].to}: of the trials {common} that both take, {differing} differ")
    return len(old), faults


def agree(ours, theirs):
    return len(ours) == len(theirs) and all(
        np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-4, atol=1e-5, equal_nan=True)
        for one, other in zip(ours, theirs, strict=True)
    )


@pytest.mark.slow
def test_the_new_names_give_the_old_names_numbers(tmp_path):
    """On the old releases that other tests build too."""
    tensorflows = {version: TENSORFLOW.releases.python(None, version) for version in ("2.9.3", "2.15.1")}
    of_tensorflow, faults = compared(TENSORFLOW, {"1.15.5": build(OLD_TENSORFLOW).python, **tensorflows}, tmp_path)
    of_jax, more = compared(JAX, {"0.4.13": build(OLD_JAX).python}, tmp_path)
    print(f"{of_tensorflow} moves of TensorFlow and Keras, and {of_jax} of JAX, were run with numbers")
    assert not faults + more, "\n".join(faults + more)
    assert of_tensorflow > 500 and of_jax > 5
