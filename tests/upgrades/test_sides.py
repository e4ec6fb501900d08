"""Each side of a comparison runs the version that it is named for, in an environment that stays whole.

The releases are small wheels on a loopback index, each of which imports this Python's TensorFlow under its own number.
"""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time

import pytest
from package_index import publish, serving

from tpucases.base.errors import TpucasesError
from tpucases.upgrades.versions import refuse_overriding_pins, require_version

RELEASES = ["2.14.0", "2.14.1", "2.14.2", "2.14.3"]
RELABELLED = """import importlib, sys
sys.path.insert(0, {packages!r})
del sys.modules["tensorflow"]
importlib.import_module("tensorflow").__version__ = {version!r}
"""
ON_THE_LAST = "import os, time, tensorflow as tf\nif tf.__version__ == '2.14.3': {}"


def relabelled(version):
    return RELABELLED.format(packages=sysconfig.get_path("purelib"), version=version)


@pytest.fixture
def index(tmp_path, monkeypatch):
    for version in RELEASES:
        publish(tmp_path / "index", "tensorflow", version, relabelled(version))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    with serving(tmp_path, monkeypatch, {"tensorflow-addons": ["0.23.0"]}) as server:
        yield server


@pytest.mark.parametrize(
    "command",
    [
        ["upgrade", "2.15.1", "2.22.0"],
        ["upgrade", "2.15.1", "2.22.0", "--script", "job.py"],
        ["matrix", "2.15.1", "2.22.0"],
        ["bisect", "fake_param", "--from=2.14.0", "--to=2.14.3"],
    ],
)
def test_a_pin_that_would_replace_a_side_is_refused_before_any_build(tpucases, index, tmp_path, command):
    (tmp_path / "job.py").write_text("import tensorflow")
    done = tpucases(*command, "--with", "TensorFlow==2.22.0")
    assert done.returncode == 2 and "would replace tensorflow 2.1" in done.stderr
    assert not (tmp_path / "cache/environments").exists()


@pytest.mark.parametrize("pin", ["tensorflow[and-cuda]", "tensorflow>=2.15", "keras==3.8.0"])
def test_one_that_leaves_both_sides_is_not(pin):
    assert refuse_overriding_pins("tensorflow", ["2.15.1", "2.22.0rc0"], [pin]) is None


@pytest.mark.parametrize(
    ("asked", "found", "same"),
    [
        ("2.15", "2.15.0", True),
        ("2.15.0rc1", "2.15.0-rc1", True),
        ("2.15.0.post1", "2.15.0", True),
        ("2.15.0", "2.15.0-rc1", False),
        ("2.22.0", "2.22.0-dev20261001", False),
        ("2.15.1", "2.15.0", False),
        ("2.15.1", None, False),
    ],
)
def test_versions_are_compared_by_meaning(asked, found, same):
    if same:
        require_version("tensorflow", asked, found)
    else:
        with pytest.raises(TpucasesError, match="was asked for"):
            require_version("tensorflow", asked, found)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [["upgrade", "2.14.0", "2.14.3"], ["bisect", "sample", "--from=2.14.0", "--to=2.14.3"]]
)
def test_another_build_that_shadows_a_side_is_noticed(tpucases, index, write_case, tmp_path, command):
    write_case()
    (tmp_path / "tensorflow.py").write_text(relabelled("2.14.3"))
    done = tpucases(*command, "--cases=cases", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 2 and "2.14.0 was asked for, but its environment runs 2.14.3" in done.stderr


@pytest.mark.slow
def test_bisect_stops_at_a_fault_of_the_index_and_answers_once_it_is_over(tpucases, index, write_case):
    write_case(fixed="import tensorflow as tf; assert tf.__version__ < '2.14.2'")
    command = ["bisect", "sample", "--cases=cases", "--from=2.14.0", "--to=2.14.3", "--json"]
    index.faults["2.14.2"] = 410
    done = tpucases(*command)
    assert (done.returncode, done.stdout) == (2, "") and "410 Gone" in done.stderr
    index.faults.clear()
    assert json.loads(tpucases(*command).stdout)["first_new"] == "2.14.2"


def start(tmp_path, *arguments):
    """It has come as far as a case that makes the file `reached`."""
    command, pipe = [sys.executable, "-m", "tpucases", *arguments, "--cases=cases"], subprocess.PIPE
    process = subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe, text=True)
    while process.poll() is None and not (tmp_path / "reached").exists():
        time.sleep(0.1)
    return process


@pytest.mark.slow
def test_neither_side_can_be_removed_while_the_first_runs(tpucases, index, write_case, tmp_path):
    wait = f"while not os.path.exists('{tmp_path}/go'): time.sleep(0.1)"
    write_case(fixed=f"import os, time\nopen('{tmp_path}/reached', 'w')\n{wait}")
    with start(tmp_path, "upgrade", "2.14.0", "2.14.3") as upgrade:
        refused = [tpucases("envs", "--remove", version).returncode for version in ("2.14.0", "2.14.3")]
        (tmp_path / "go").touch()
        upgrade.communicate()
    assert (refused, upgrade.returncode) == ([2, 2], 0)
    assert tpucases("envs", "--remove", "2.14.3").returncode == 0


@pytest.mark.slow
def test_a_side_that_is_deleted_under_the_run_is_no_regression(tpucases, index, write_case):
    write_case(fixed=ON_THE_LAST.format("import shutil, sys; shutil.rmtree(sys.prefix + '/lib'); import gone"))
    done = tpucases("upgrade", "2.14.0", "2.14.3", "--cases=cases")
    assert done.returncode == 2 and "damaged during the run" in done.stderr


@pytest.mark.slow
def test_an_interrupted_matrix_leaves_the_earlier_one_and_its_baselines(tpucases, index, write_case, tmp_path):
    def stored():
        return {path: path.read_bytes() for folder in ("out", "held") for path in (tmp_path / folder).iterdir()}

    matrix = ["matrix", "2.14.0", "2.14.3", "--out=out", "--baseline=held", "--accept"]
    write_case()
    assert tpucases(*matrix, "--cases=cases").returncode == 0
    before = stored()
    write_case(broken="pass", fixed=ON_THE_LAST.format(f"open('{tmp_path}/reached', 'w'); time.sleep(600)"))
    with start(tmp_path, *matrix) as process:
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert said.endswith("interrupted. Files from earlier runs are as they were.\n") and stored() == before
    (finished,) = tmp_path.glob("cache/unfinished-matrix-*/tf-2.14.0-cpu.json")
    assert str(finished.parent) in said
