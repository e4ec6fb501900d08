"""`tpucases scan` as a command: its answer, and the files that it reads."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from scanned import SCRIPT, TF, names, notebook

from tpucases import TpucasesError
from tpucases.scanning.source import parsing


def test_the_json_is_the_contracts(tpucases, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT + "tf.distribute.TPUStrategy\n")
    done = tpucases("scan", "train.py", "--json")
    answer = json.loads(done.stdout)
    (found,) = answer["missing"]
    assert {key: found[key] for key in ("name", "file", "line", "column", "last_version", "case")} == {
        "name": "tensorflow.estimator.RunConfig",
        "file": "train.py",
        "line": 2,
        "column": 10,
        "last_version": "2.15.1",
        "case": "estimator_removed",
    }
    assert (done.returncode, found["replacement_is_tested"], bool(found["replacement"])) == (1, True, True)
    assert answer["all_names_exist_on"] == {"tensorflow": ["2.4.4", "2.9.3", "2.15.1"]}
    assert (answer["rehearse"], answer["tf_keras_serves"]) == (["tpucases rehearse train.py --tf 2.15.1"], False)
    assert tpucases("scan", "train.py").stdout.startswith("train.py:2:10: tensorflow.estimator.RunConfig is missing")
    passed = tpucases("scan", "train.py", "--tf", "2.15.1")
    assert (passed.returncode, "does not prove" in passed.stdout) == (0, True)


def test_it_runs_nothing_and_imports_no_framework(tmp_path):
    (tmp_path / "train.py").write_text("open('ran', 'w')\nimport jax, keras\n" + SCRIPT)
    code = "import sys, tpucases; assert tpucases.scan('train.py').missing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"tensorflow", "keras", "jax", "numpy"} & set(loaded.stdout.split())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "target", "last", "case"),
    [
        (TF + "tf.Session", {}, None, "tf1_api_removed"),
        (TF + "tf.contrib.tpu.keras_to_tpu_model", {}, None, "tf1_api_removed"),
        (TF + "tf.tpu.CrossShardOptimizer", {}, None, "tpu_api_renamed"),
        (TF + "tf.keras.mixed_precision.experimental.Policy", {}, "2.4.4", "keras3_api_removed"),
        (TF + "tf.keras.mixed_precision.experimental.Policy", {"tf": "2.15.1"}, "2.4.4", None),
        (TF + "tf.keras.optimizers.Adam(lr=1)", {}, "2.15.1", "optimizer_lr_ignored"),
        (TF + "tf.keras.optimizers.legacy.SGD()", {}, "2.15.1", "keras3_legacy_optimizer"),
        (TF + "tf.keras.layers.Denze", {}, None, None),
        (TF + "tf.data.AUTOTUNE", {"tf": "2.1.0"}, "2.22.0", None),
        ("import tensorflow_addons", {}, "2.15.1", "addons_import"),
        ("import jax\njax.tree_map", {"jax": "0.6.2"}, "0.5.3", "jax_api_removed"),
        ("import jax.experimental.maps", {}, "0.4.30", "jax_api_removed"),
        ("import jax\njax.shard_map", {"jax": "0.5.3"}, "0.12.2", None),
    ],
)
def test_each_name_has_its_history_and_its_case(scan, code, target, last, case):
    (found,) = scan(code, **target).missing
    assert (found.last_version, found.case) == (last, case)


def test_keras_3_is_offered_no_optimizer_of_tensorflow_1(scan):
    rmsprop, proximal = scan(TF + "tf.train.RMSPropOptimizer, tf.train.ProximalAdagradOptimizer").missing
    assert rmsprop.replacement.startswith("`tf.keras.optimizers.RMSprop(") and proximal.replacement is None
    (on_keras_2,) = scan(TF + "tf.train.ProximalAdagradOptimizer", tf="2.15.1").missing
    assert "tf.compat.v1.train.ProximalAdagradOptimizer" in on_keras_2.replacement


def test_advice_holds_on_the_target_and_says_whether_it_was_tested(scan):
    (moved,) = scan(TF + "tf.sparse_merge").missing
    assert ("tf.compat.v1.sparse_merge" in moved.replacement, moved.replacement_is_tested) == (True, False)
    assert "jax.tree.map" in scan("import jax\njax.tree_multimap").missing[0].replacement
    assert not scan("import jax\njax.tree_multimap", jax="0.4.18").missing[0].replacement_is_tested
    assert "It is newer: first recorded in 2.4.4" in repr(scan(TF + "tf.data.AUTOTUNE", tf="2.1.0"))


@pytest.mark.parametrize(
    ("code", "serves"),
    [
        (TF + "tf.keras.layers.LocallyConnected2D", True),
        ("import keras\nkeras.backend.mean", True),
        (TF + "tf.keras.layers.LocallyConnected2D, tf.keras.ops.sum", False),
        (TF + "tf.keras.mixed_precision.experimental.Policy", False),
        ("import tensorflow_addons", False),
        (TF + "tf.keras.layers.Dense", None),
    ],
)
def test_it_says_whether_tf_keras_would_serve(scan, code, serves):
    answer = scan(code)
    assert answer.tf_keras_serves is serves
    assert ("TF_USE_LEGACY_KERAS=1 tpucases rehearse train.py --tf 2.22.0" in answer.rehearse) == bool(serves)


def test_keras_on_jax_gets_no_advice_that_needs_tensorflow(scan):
    code = "import keras\nkeras.backend.mean, keras.layers.experimental.preprocessing.Rescaling"
    mean, rescaling = scan(code, jax="0.12.1").missing
    assert (mean.replacement.split()[0], rescaling.replacement) == ("`keras.ops.mean`", "`keras.layers.Rescaling`.")
    assert not mean.replacement_is_tested and not rescaling.replacement_is_tested


def test_no_command_is_given_that_would_be_refused(scan):
    answer = scan(TF + "tf.keras.mixed_precision.experimental.Policy")
    assert (answer.all_names_exist_on["tensorflow"], answer.rehearse) == (["2.1.0", "2.4.4"], [])
    assert "cannot rehearse" in repr(answer)
    answer = scan("import jax\njax.tree_map")
    assert (answer.all_names_exist_on, answer.also_on_earlier["jax"][-1]) == ({"jax": []}, "0.5.3")
    assert answer.rehearse == ["tpucases rehearse train.py --jax 0.5.3"]


def test_the_command_is_for_the_framework_that_drives_the_tpu(scan):
    on_jax = scan("import os\nos.environ['KERAS_BACKEND'] = 'jax'\nimport keras\nkeras.backend.mean")
    assert (on_jax.checked_against, names(on_jax)) == ({"jax": "0.12.1"}, ["keras.backend.mean"])
    both = TF + "import jax\njax.tree_map, tf.data.Dataset\n"
    assert scan(both).rehearse == ["tpucases rehearse train.py --jax 0.5.3 --with tensorflow==2.22.0"]
    assert scan(both + "tf.distribute.TPUStrategy").rehearse[0].endswith("--tf 2.22.0 --with jax==0.5.3")


def test_a_version_that_ignores_lr_is_not_offered_in_silence(scan):
    answer = scan(TF + "tf.keras.optimizers.Adam(lr=1)", tf="2.15.1")
    assert (answer.missing, "optimizer_lr_ignored" in repr(answer)) == ([], True)


def test_it_says_what_it_did_not_check(scan):
    answer = scan("import jax\n" + SCRIPT, jax="0.6.2")
    assert (answer.missing, answer.checked_against) == ([], {"jax": "0.6.2"})
    assert "TensorFlow were not checked, as --tf was not given" in repr(answer)
    assert len(scan("import jax\njax.tree_map\n" + SCRIPT).missing) == 2
    assert "has none: keras" in repr(scan("import keras\nkeras.anything", tf="2.4.4"))
    assert "framework.ops.anything" in repr(scan("from tensorflow.python.framework.ops import anything"))
    assert repr(scan("print(1)")).startswith("Nothing was checked")


def test_an_existing_environment_may_be_the_target(scan):
    answer = scan("import jax\n" + SCRIPT, python=sys.executable)
    assert (names(answer), list(answer.checked_against)) == (["tensorflow.estimator.RunConfig"], ["tensorflow"])
    assert answer.notes == [f"The names of JAX were not checked, as {sys.executable} does not have it."]


def test_a_notebook_is_read_cell_by_cell(scan):
    cells = [
        "!pip install \\\n  something\n" + TF + "tf.Session",
        "pip install something",
        "def broken(:\n    pass",
        "%%time\n\nprint('é', tf.contrib)\n%time x = tf.placeholder(1)\nfiles = !ls",
        "%%bash\ntf.gfile",
        "%%writefile net.py\nimport tensorflow.compat.v1 as tf\ntf.Session, tf.contrib",
    ]
    answer = scan({"a.ipynb": notebook(*cells)})
    assert [(one.cell, one.line, one.column) for one in answer.missing] == [
        (2, 4, 1),
        (5, 3, 12),
        (5, 4, 11),
        (7, 3, 13),
    ]
    assert [(one.cell, one.line) for one in answer.unread] == [(4, 1)]
    assert repr(answer).startswith("a.ipynb:cell 2:4:1: tensorflow.Session")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + SCRIPT.encode(),
        SCRIPT.replace("\n", "\r\n").encode(),
        SCRIPT.replace("\n", "\r").encode(),
        SCRIPT.replace("tf\n", "tf  # café\n").encode("latin-1"),
        pytest.param(SCRIPT + "!pip install something\n" * 2000, id="commands"),
        SCRIPT + "%time for _ in range(3): pass\ntf.function?\n",
        SCRIPT.replace(" ", "\N{NO-BREAK SPACE}"),
    ],
)
def test_a_script_as_it_is_really_saved_gives_the_same_answer(scan, saved):
    assert scan(saved) == scan(SCRIPT)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.py", "print 'Python 2'", "a.py:1:1: Not scanned. It does not parse in Python 3"),
        ("a.py", SCRIPT.encode("utf-16"), "UTF-16"),
        ("a.py", "x = " + "-" * 50_000 + "1", "nested too deeply"),
        ("a.py", TF + "if a: pass\n" + "elif a: pass\n" * 1500 + "else: tf.abs", "nested too deeply"),
        ("a.py", "#" * 300_000, "the limit"),
        ("a.ipynb", notebook(SCRIPT)[:-9], "cut short"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_go_on(scan, monkeypatch, name, text, reason):
    monkeypatch.setattr(parsing, "MAX_CODE", 200_000)
    alone, beside = scan({name: text}), scan({"b.py": SCRIPT}, ".")
    assert (alone.status, beside.status, [one.file for one in beside.unread]) == (3, 1, [name])
    assert reason in repr(beside)


def test_a_fault_of_our_own_in_one_file_loses_no_other(scan, monkeypatch):
    monkeypatch.setattr(parsing, "as_python", lambda _: 1 / 0)
    answer = scan({"a.py": "tf.function?", "b.py": SCRIPT}, ".")
    assert (len(answer.missing), "unexpected fault" in answer.unread[0].reason) == (1, True)


def test_a_folder_is_walked_without_what_is_not_the_users(scan):
    others = dict.fromkeys((".git/a.py", "env/lib/a.py", "x/site-packages/a.py", "a.txt"), SCRIPT)
    answer = scan(
        {"src/deep/a.py": SCRIPT, "b.ipynb": notebook(SCRIPT), "env/pyvenv.cfg": "", **others}, ".", "b.ipynb"
    )
    assert [one.file for one in answer.missing] == ["b.ipynb", "src/deep/a.py"]
    assert answer.rehearse == ["tpucases rehearse SCRIPT --tf 2.15.1"]


def test_a_files_name_stays_text(scan):
    name = "-a $(b)\x1b[2J.py"
    answer = scan({name: SCRIPT})
    assert ("\x1b" in repr(answer), shlex.split(answer.rehearse[0])[2]) == (False, f"./{name}")


def test_a_files_name_need_not_be_utf8(tpucases, tmp_path):
    (tmp_path / "caf\udce9.py").write_text(SCRIPT)
    assert json.loads(tpucases("scan", ".", "--json").stdout)["missing"][0]["file"] == "caf\\xe9.py"


def test_wrong_use_names_the_cause(scan, tmp_path):
    (tmp_path / "empty").mkdir()
    for paths, options, said in [
        (["nowhere.py"], {}, "no file or folder nowhere.py"),
        (["empty"], {}, "nothing to scan"),
        ([], {"tf": "1.15.0"}, "not a 2.x release"),
        ([], {"tf": "2.15.1", "python": sys.executable}, "cannot go with"),
        ([], {"pins": ["keras==3.8.0"]}, "either --tf or --jax"),
    ]:
        with pytest.raises(TpucasesError, match=said):
            scan(SCRIPT, *paths, **options)


@pytest.mark.parametrize(("name", "said"), [("tpucases-scan", "in 4 places"), ("tpucases-fix", "Rewrote 2 places")])
def test_the_pre_commit_hook_is_the_command(tmp_path, name, said):
    from identify.identify import tags_from_filename
    from pre_commit.clientlib import load_manifest

    hooks = load_manifest(str(Path(__file__).parents[2] / ".pre-commit-hooks.yaml"))
    hook, code = next(one for one in hooks if one["id"] == name), SCRIPT + "tf.log"
    files = {"a.py": code, "b.ipynb": notebook(code), "c.md": code}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    given = [name for name in files if tags_from_filename(name) & set(hook["types_or"])]
    command, *arguments = shlex.split(hook["entry"])
    done = subprocess.run(
        [Path(sys.executable).with_name(command), *arguments, *given], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, said in done.stdout) == (1, True)


@pytest.mark.parametrize("magic", ["%%time", "%%writefile train.py"])
def test_a_script_that_was_pasted_with_its_cell_magic(scan, magic):
    assert [(one.name, one.line) for one in scan(f"{magic}\n{SCRIPT}").missing] == [
        ("tensorflow.estimator.RunConfig", 3)
    ]
