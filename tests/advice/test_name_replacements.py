"""What `scan` says to write in place of a missing name. name_trials/ holds the steps that show it to be right."""

import json
import os
import pickle
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tpucases.advice import TO_PASTE, advice_for_name, entry_for, table
from tpucases.environments.building import build
from tpucases.environments.early_recipes import OLD_JAX, OLD_TENSORFLOW
from tpucases.frameworks import JAX, TENSORFLOW

FOLDER = Path(__file__).with_name("name_trials")
PAGE = Path(__file__).parents[2] / "docs/replacements.md"
ENTRIES = {key: entry for key, entry in table().items() if entry.names}
# By entry: the framework of its trial, and the old release with which it is compared, if any.
TRIALS = {
    key: (framework, release)
    for framework in ("tensorflow", "jax")
    for release, key in re.findall(
        r'^@(?:compared\("(.*?)"\)|only_run).*\ndef (\w+)', (FOLDER / f"of_{framework}.py").read_text(), re.MULTILINE
    )
}


def test_every_entry_has_a_trial_unless_its_rewrite_is_proven():
    """test_rewrites.py has a proof for each entry with a rewrite."""
    assert {key for key, entry in ENTRIES.items() if not entry.rewrite} <= set(TRIALS) <= set(ENTRIES)


def test_an_entry_is_about_either_names_or_ops():
    assert all(bool(entry.names) != bool(entry.ops) for entry in table().values())


def test_every_file_to_paste_is_used():
    files = {path.name for path in TO_PASTE.glob("*.py")}
    assert files == {entry.paste for entry in table().values()} - {None}


@pytest.mark.parametrize("key", ENTRIES)
def test_an_entry_is_found_by_each_of_its_names_and_begins_with_what_to_write(key):
    entry = ENTRIES[key]
    for member in entry.renamings():
        for name in entry.names:
            name = name.replace("$", member).replace("*", "x")
            assert entry_for(name) == (key, member), name
            found = advice_for_name(name)
            assert re.fullmatch(r"`[^$]+\.", found.text)
            assert len(re.findall(r"\.(?: |$)", found.text)) <= 2
            assert all(re.fullmatch(r"(tensorflow|keras|jax)(\.\w+)+", needed) for needed in found.needs)


@pytest.mark.parametrize(
    ("name", "beginning"),
    [
        ("jax.tree_map", "`jax.tree.map`"),
        ("tensorflow.gfile.Glob", "`tf.io.gfile.glob`"),
        ("keras.models.Model.fit_generator", "`fit`"),
        ("keras.Model.fit(workers=)", "`super().__init__(workers=value)`"),
        ("keras.metrics.Mean.reset_states", "`reset_state`"),
        ("keras.Sequential.reset_states", "`layer.reset_states()`"),
        ("keras.optimizers.legacy.Adam", "`tf.keras.optimizers.Adam`"),
        ("keras.optimizers.legacy.Optimizer", "`tf.keras.optimizers`"),
        ("tensorflow.distribute.experimental.TPUStrategy.experimental_run_v2", "`run`"),
        ("tensorflow.compat.v1.estimator.tpu.TPUEstimator", "`train("),
        ("tensorflow.compat.v1.estimator.ModeKeys.TRAIN", "`training`"),
        ("tensorflow.compat.v1.estimator.tpu.TPUConfig", "`steps_per_execution=`"),
        ("tensorflow.contrib.tpu.InputPipelineConfig.PER_HOST_V2", "`strategy.distribute_datasets_from_function"),
        ("tensorflow_addons.optimizers.AdamW", "`tf.keras.optimizers.AdamW("),
        ("tensorflow_addons.text.crf_decode", "`tf.keras` or code of your own"),
    ],
)
def test_the_most_specific_entry_wins(name, beginning):
    assert advice_for_name(name).text.startswith(beginning)


@pytest.mark.parametrize(
    "name",
    [
        "",
        "jax.tree_mop",
        "keras.backend.get_session",
        "keras.layers.Dense(lr=)",
        "keras.layers.experimental.preprocessing.RandomHeight",
        "tensorflow.contrib.rnn.LSTMCell",
    ],
)
def test_a_name_that_only_resembles_an_entry_gets_no_advice(name):
    assert advice_for_name(name) is None


def test_the_forty_names_of_the_page_have_advice_of_their_own_and_are_tried_as_it_says():
    rows = re.findall(r"^\| `(\S+)` \| (\d+) \| .* \| (.*) \|$", PAGE.read_text(), re.MULTILINE)
    assert len({name for name, _, _ in rows}) == 40
    assert [int(count) for _, count, _ in rows] == sorted((int(count) for _, count, _ in rows), reverse=True)
    for name, _, tried in rows:
        key, _ = entry_for(name)
        assert key != "addons" or name == "tensorflow_addons"
        assert re.search(r"\d+\.\d+\.\d+|$", tried)[0] == TRIALS[key][1], name


@pytest.fixture
def results(tmp_path):
    """By framework and release, then by entry: its values, or a traceback."""
    shown = {
        key: {
            "key": key,
            "name": entry.names[0],
            "shown": {
                member: {"text": advice.text, "code": advice.code, "needs": advice.needs}
                for member in entry.renamings()
                for advice in [entry.filled_in(member)]
            },
        }
        for key, entry in ENTRIES.items()
    }
    (tmp_path / "entries.json").write_text(json.dumps(shown))
    pythons = {
        ("tensorflow", "default"): TENSORFLOW.releases.python(None, TENSORFLOW.releases.default),
        ("tensorflow", "2.15.1"): TENSORFLOW.releases.python(None, "2.15.1"),
        ("tensorflow", "1.15.5"): build(OLD_TENSORFLOW).python,
        ("jax", "default"): JAX.releases.python(None, JAX.releases.default),
        ("jax", "0.4.13"): build(OLD_JAX).python,
    }
    variables = {"TPU_SKIP_MDS_QUERY": "1", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    variables |= {"KERAS_BACKEND": "tensorflow", "TF_USE_LEGACY_KERAS": "0", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(framework, release):
        answer = tmp_path / f"{framework}-{release}.pickle"
        devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"} if framework == "jax" else {}
        command = [
            pythons[framework, release],
            FOLDER / f"of_{framework}.py",
            release,
            tmp_path / "entries.json",
            answer,
        ]
        done = subprocess.run(command, env=os.environ | variables | devices, capture_output=True, timeout=600)
        assert done.returncode == 0, done.stderr.decode()[-3000:]
        return pickle.loads(answer.read_bytes())

    with ThreadPoolExecutor(2) as pool:
        return dict(zip(pythons, pool.map(lambda which: run(*which), pythons), strict=True))


def require_the_old_values(results, key):
    framework, release = TRIALS[key]
    new = results[framework, "default"][key]
    assert isinstance(new, dict), new
    if not release:
        return
    old = results[framework, release][key]
    assert isinstance(old, dict), old
    assert old and set(new) == set(old)
    for path in old:
        ours, theirs = np.asarray(new[path]), np.asarray(old[path])
        assert ours.shape == theirs.shape, path
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, equal_nan=False, err_msg=path)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=path)


@pytest.mark.slow
def test_all_advice_runs_and_gives_the_old_names_values(results):
    """One test for all entries, since each of xdist's workers would otherwise start the five children again."""
    faults = []
    for key in TRIALS:
        try:
            require_the_old_values(results, key)
        except AssertionError as error:
            faults.append(f"[{key}] {error}")
    assert not faults, "\n\n".join(faults)


@pytest.mark.slow
def test_the_code_for_an_estimator_trains_on_the_virtual_tpu_with_the_pasted_layer_and_optimizers(tpucases, tmp_path):
    names = ["tensorflow.estimator", "keras.layers.LocallyConnected2D"]
    names += [f"tensorflow_addons.optimizers.{name}" for name in ("LAMB", "RectifiedAdam", "Lookahead")]
    script = """
def make_model():
    model = keras.Sequential([keras.Input((4, 4, 2)), LocallyConnected2D(2, 3), LocallyConnected2D(1, 2)])
    model.compile(make_optimizer(), "mse")
    return model

strategy, dataset = tpu_strategy(), tf.data.Dataset.from_tensors((tf.ones((16, 4, 4, 2)), tf.ones((16, 1, 1, 1))))
for index, make_optimizer in enumerate([LAMB, lambda: Lookahead(RectifiedAdam(total_steps=9))]):
    train(strategy, make_model, dataset, 2, f"model{index}")
"""
    (tmp_path / "pasted.py").write_text("\n".join([*(advice_for_name(name).code for name in names), script]))
    done = tpucases("rehearse", "pasted.py", "--no-compiler")
    assert done.returncode == 0, done.stdout + done.stderr
