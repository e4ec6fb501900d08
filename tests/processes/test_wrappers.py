"""`--python` may name a script that starts Python."""

import shlex
import sys

import psutil
import pytest

from tpucases.base.errors import TpucasesError
from tpucases.environments import uv
from tpucases.environments.packages import import_path
from tpucases.frameworks import TENSORFLOW
from tpucases.processes import Child

PYTHON = shlex.quote(sys.executable)
WRAPPERS = {
    "json": f"""echo '{{"status": "ok"}}'; echo '{{"@": "Nothing"}}'; exec {PYTHON} "$@" """,
    "no newline": f"""printf 'Loading... \\377'; exec {PYTHON} "$@" """,
    "chatter": f"""(while printf x; do sleep 0.01; done) & {PYTHON} "$@"; kill $!""",
    "filter": f"""{PYTHON} "$@" | tr a-z A-Z""",
    "closed descriptors": f"""exec {PYTHON} -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' {PYTHON} "$@" """,
}


@pytest.fixture
def wrapper(tmp_path):
    def write(body, name="python"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    return write


@pytest.mark.parametrize("kind", WRAPPERS)
def test_what_it_prints_is_no_message(wrapper, kind):
    assert import_path(wrapper(WRAPPERS[kind])) == import_path(sys.executable)


def test_one_in_the_working_folder_is_found(wrapper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert wrapper("", "start") == TENSORFLOW.releases.python("./start")


def test_what_it_prints_is_not_the_path_of_a_python_to_build_with(wrapper, tmp_path, monkeypatch):
    wrapper(WRAPPERS["json"], "python3.98")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert uv.installed_python("3.98").samefile(sys.executable)


@pytest.mark.slow
def test_a_case_runs_through_one(wrapper, tpucases, write_case):
    write_case()
    done = tpucases("run", "--cases=cases", "--device=cpu", "--python", wrapper(WRAPPERS["json"]))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "command", [["run", "fake_param", "--device=cpu"], ["doctor"], ["rehearse", "job.py"], ["check", "job.py:model"]]
)
def test_one_that_sleeps_is_ended(wrapper, tpucases, tmp_path, command):
    (tmp_path / "job.py").write_text("def model(): pass")
    python = wrapper(f"echo Waiting for a licence; sleep 600 & echo $! > {tmp_path}/pid; wait")
    done = tpucases(*command, "--python", python, env={"TPUCASES_IMPORT_TIMEOUT": "0.5"})
    assert done.returncode == 2 and "did not finish in 0.5 s" in done.stderr and "for a licence" in done.stderr
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_one_that_starts_no_python_is_named_and_leaves_nothing(wrapper, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(TpucasesError, match=r"ended with status 3\. Its last words: no module"):
        Child(wrapper("echo no module; exit 3"), "", {})
    assert [path.name for path in tmp_path.iterdir()] == ["python"]
