"""`scan --fix` and `scan --diff` as commands: the patch, the exit status, and what happens to the files."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from scanned import TF, notebook

from tpucases import TpucasesError
from tpucases.scanning.fixing import rounds
from tpucases.scanning.fixing.stored import Stored

OLD, NEW = TF + "tf.log(x)\n", TF + "tf.math.log(x)\n"


def test_the_json_has_what_was_fixed_beside_what_is_missing(tpucases, tmp_path):
    (tmp_path / "train.py").write_text(OLD + "tf.Session\n")
    assert json.loads(tpucases("scan", "train.py", "--json").stdout)["fixed"] == []
    done = tpucases("scan", "train.py", "--fix", "--json")
    answer = json.loads(done.stdout)
    place = {"file": "train.py", "line": 2, "column": 1, "cell": None}
    assert answer["fixed"] == [{"name": "tensorflow.log", **place, "now": "tf.math.log", "note": None}]
    assert (done.returncode, [one["name"] for one in answer["missing"]]) == (1, ["tensorflow.Session"])
    assert tpucases("scan", "train.py", "--fix", "--diff").returncode == 2


@pytest.mark.parametrize("command", [["git", "apply"], ["patch", "--binary", "-p1", "-i"]])
def test_the_patch_writes_nothing_and_makes_what_fix_makes(tpucases, tmp_path, command):
    files = {
        "a b.py": OLD.replace("\n", "\r\n").encode(),
        "sub/é.py": f"# coding: latin-1\n# é\n{OLD}x".encode("latin-1"),
        "book.ipynb": notebook(OLD).encode(),
    }
    (tmp_path / "sub").mkdir()

    def put():
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)

    def held():
        return {name: (tmp_path / name).read_bytes() for name in files}

    put()
    done = tpucases("scan", ".", "--diff", text=False)
    (tmp_path / "port.patch").write_bytes(done.stdout)
    assert (done.returncode, held()) == (1, files)
    subprocess.run([*command, "port.patch"], cwd=tmp_path, check=True)
    patched = held()
    put()
    assert tpucases("scan", ".", "--fix").returncode == 0
    assert held() == patched and all(patched[name] != data for name, data in files.items())
    assert (tpucases("scan", ".", "--diff").returncode, tpucases("scan", ".", "--diff").stdout) == (0, "")


def test_a_patch_shows_no_secret_and_says_if_it_cannot_apply(scan):
    secret = "token = 'abcdef123456'"
    near, on_it = scan(f"{secret}\n\n{OLD}", diff=True), scan(f"{TF}{secret}; tf.log(x)", diff=True)
    assert "abcdef" not in near.patch + on_it.patch
    assert (near.notes, near.patch.endswith(f" {TF}-tf.log(x)\n+tf.math.log(x)\n")) == ([], True)
    assert "will not apply" in on_it.notes[0]


def test_a_link_stays_a_link(scan, tmp_path):
    (tmp_path / "link.py").symlink_to("train.py")
    scan(OLD, "link.py", fix=True)
    assert ((tmp_path / "link.py").is_symlink(), (tmp_path / "train.py").read_text()) == (True, NEW)


def test_a_read_only_file_is_left(scan, tmp_path):
    scan(OLD)
    (tmp_path / "train.py").chmod(0o444)
    answer = scan({"other.py": ""}, "train.py", fix=True)
    assert (Path("train.py").read_text(), answer.status, "read-only" in answer.notes[0]) == (OLD, 1, True)
    assert scan({"other.py": ""}, "train.py", diff=True).patch


def test_no_file_is_written_unless_all_can_be(scan, monkeypatch):
    calls = []

    def full_disk(_):
        calls.append(1)
        if len(calls) > 1:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(TpucasesError, match="No space left"):
        scan({"a.py": OLD, "b.py": OLD}, ".", fix=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.py": OLD, "b.py": OLD}


def test_an_edit_that_is_saved_meanwhile_is_not_lost(scan, monkeypatch):
    rewrite = rounds.rewrite
    monkeypatch.setattr(rounds, "rewrite", lambda draft: (Path("train.py").write_text("mine"), rewrite(draft)))
    with pytest.raises(TpucasesError, match="changed while it was scanned"):
        scan(OLD, fix=True)
    assert Path("train.py").read_text() == "mine"


def test_a_result_that_does_not_parse_is_never_written(scan, monkeypatch):
    monkeypatch.setattr(Stored, "edited", lambda *_: b"(")
    answer = scan(OLD, fix=True)
    assert (Path("train.py").read_text(), answer.fixed, answer.status) == (OLD, [], 1)


def test_an_import_is_added_to_and_deleted_from_a_notebook_as_whole_lines(scan):
    old = notebook(
        "!ls\nimport tensorflow_addons as tfa\n", "%time tfa.activations.mish(x)\n", "x\nimport jax.tree_map"
    )
    scan({"a.ipynb": old}, fix=True)
    cells = [cell["source"] for cell in json.loads(Path("a.ipynb").read_text())["cells"][1:]]
    assert cells == [["!ls\n", TF], ["%time tf.keras.activations.mish(x)\n"], ["x\n"]]


def test_an_import_stays_if_a_cell_that_does_not_parse_may_use_it(scan):
    answer = scan({"a.ipynb": notebook(OLD + "import tensorflow_addons as tfa", "print tfa")}, fix=True)
    assert [one.name for one in answer.fixed] == ["tensorflow.log"]


def test_a_module_that_a_cell_writes_keeps_what_another_cell_takes_from_it(scan):
    module = "%%writefile common.py\nfrom keras.layers{} import Dense"
    scan({"a.ipynb": notebook(module.format(".core"), "from common import Dense")}, fix=True)
    assert Path("a.ipynb").read_text() == notebook(module.format(""), "from common import Dense")


def test_a_declared_encoding_is_read_and_kept(scan):
    head = "# coding: shift_jis\nx = '表'; "
    scan((head + OLD).encode("shift_jis"), fix=True)
    assert Path("train.py").read_bytes() == (head + NEW).encode("shift_jis")


def test_a_cell_magic_keeps_a_body(scan):
    scan({"a.ipynb": notebook("%%capture\nimport tensorflow_addons")}, fix=True)
    assert Path("a.ipynb").read_text() == notebook("%%capture\npass")


def test_a_line_that_a_magic_times_is_never_deleted(scan):
    book = notebook("%time import tensorflow_addons")
    scan({"a.ipynb": book}, fix=True)
    assert "%time" in Path("a.ipynb").read_text()


def test_many_files_give_the_same_answer_in_several_processes(tpucases, scan, tmp_path):
    files = {f"part{number}.py": OLD + "tf.Session\n" + "# text\n" * 9000 for number in range(8)}
    files["z.py"], files["part0.py"] = "from part0 import tfa\ntfa.text", "import tensorflow_addons as tfa\n" + OLD
    expected = scan(files, ".", diff=True).to_dict()
    assert json.loads(tpucases("scan", ".", "--diff", "--json").stdout) == expected
    assert [one["name"] for one in expected["fixed"]] == ["tensorflow.log"] * 8
