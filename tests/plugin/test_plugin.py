"""pytest as people use it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tpucases.machine import tpu_chips

ROOT = Path(__file__).parents[2]
OWN = ["-p", "tpucases.plugin", "--cases", "cases", "--device", "cpu"]


@pytest.fixture
def run_pytest(tmp_path):
    def run(*arguments, cwd=tmp_path, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=cwd, env={**inherited, **(env or {})}, text=True, timeout=900, **pipes)

    return run


@pytest.fixture
def no_tensorflow(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/tensorflow.py").write_text("raise ImportError('this TensorFlow is broken')")
    return {"PYTHONPATH": str(tmp_path / "site")}


@pytest.fixture
def three_cases(write_case):
    write_case("a_proven")
    write_case("b_unmended", fixed="[][0]")
    write_case("c_absent", broken="pass")


def verdicts(folder):
    results = json.loads((folder / "results.json").read_text())["results"]
    return [(result["broken"], result["fixed"]) for result in results]


THREE = [("reproduced", "works"), ("reproduced", "fails"), ("not-reproduced", "works")]


def test_collecting_and_selecting_import_no_tensorflow(run_pytest, no_tensorflow):
    done = run_pytest("--collect-only", "-q", "-k", "crf", "-p", "no:cacheprovider", cwd=ROOT, env=no_tensorflow)
    assert done.returncode == 0
    assert done.stdout.split()[:2] == ["fake_param_addons_crf::broken", "fake_param_addons_crf::fixed"]


def test_an_options_folder_is_not_taken_for_a_test_path(run_pytest, write_case, tmp_path):
    def collected(*arguments, **how):
        done = run_pytest("--collect-only", "-q", "-p", "no:cacheprovider", *arguments, **how)
        return done.stdout.partition("\n\n")[0].split()

    assert collected("--out", tmp_path, "--baseline", tmp_path, cwd=ROOT) == collected(cwd=ROOT)
    folder = write_case().parent
    assert collected("--cases", folder, cwd=ROOT)[-2:] == ["sample::broken", "sample::fixed"]
    (tmp_path / "project").mkdir()
    (tmp_path / "project/pytest.ini").write_text("[pytest]\npython_files = check_*.py")
    (tmp_path / "project/check_mine.py").write_text("def test_it(): pass")
    how = {"cwd": tmp_path / "project", "env": {"PYTEST_ADDOPTS": f"--cases {folder}"}}
    assert collected("-p", "tpucases.plugin", **how) == ["check_mine.py::test_it", "sample::broken", "sample::fixed"]


@pytest.mark.slow
def test_stop_at_the_first_failure_then_rerun_it_alone(run_pytest, three_cases, write_case, tmp_path):
    first = run_pytest(*OWN, "-x", "--junitxml", "junit.xml", "--out", "out")
    assert json.loads((tmp_path / "out/results.json").read_text())["stopped_early"]
    assert first.stdout.splitlines()[-1].startswith("No baseline matches")
    assert first.returncode == 1
    assert "1 failed, 3 passed" in first.stdout
    assert "IndexError" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    write_case("b_unmended")
    again = run_pytest(*OWN, "--lf", "-v")
    assert again.returncode == 0
    assert "b_unmended::fixed" in again.stdout
    assert " 1 passed" in again.stdout


@pytest.mark.parametrize("settings", ["", "testpaths = tests", "norecursedirs = cases"])
def test_a_projects_own_tests_run_beside_its_cases(run_pytest, write_case, tmp_path, settings):
    write_case().with_name("job.py").write_text("def fixed(rig): pass")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_mine.py").write_text("def test_it(): pass")
    (tmp_path / "pytest.ini").write_text(f"[pytest]\n{settings}")
    listed = run_pytest(*OWN, "--collect-only", "-q").stdout.partition("\n\n")[0].split()
    assert sorted(listed) == ["job::fixed", "sample::broken", "sample::fixed", "tests/test_mine.py::test_it"]


def test_a_run_that_skipped_every_case_is_not_green(run_pytest, write_case):
    write_case(constants='NEEDS = ["tpu"]')
    done = run_pytest(*OWN)
    assert done.returncode == 4
    assert done.stdout.endswith("every check was skipped. sample: needs --device=tpu.\n")


@pytest.mark.slow
def test_two_workers_give_the_same_verdicts_and_one_report(run_pytest, three_cases, tmp_path):
    done = run_pytest(*OWN, "-n", "2", "--out", "out")
    assert "1 failed, 4 passed, 1 xfailed" in done.stdout
    assert verdicts(tmp_path / "out") == THREE


@pytest.mark.slow
def test_a_remote_worker_on_loopback(run_pytest, three_cases, tmp_path):
    serve = """
import execnet.gateway_base, execnet.script.socketserver as server
server.execmodel = execnet.gateway_base.get_execmodel("thread")
listener = server.bind_and_listen("127.0.0.1:0", server.execmodel)
print("port", listener.getsockname()[1], flush=True)
server.startserver(listener, loop=False)
"""
    with subprocess.Popen([sys.executable, "-c", serve], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(line for line in server.stdout if line.startswith("port")).split()[1]
            done = run_pytest(
                "-p",
                "tpucases.plugin",
                "--cases=cases",
                "--device=cpu",
                "--out=out",
                "-d",
                f"--tx=socket=127.0.0.1:{port}//chdir={tmp_path}",
            )
        finally:
            server.kill()
    assert "1 failed, 4 passed, 1 xfailed" in done.stdout
    assert verdicts(tmp_path / "out") == THREE


def test_a_difference_from_the_baseline_fails_and_a_recorded_bad_verdict_is_expected(
    run_pytest, three_cases, write_results
):
    write_results("mine.json", a_proven={"broken": "not-reproduced"}, b_unmended={"fixed": "fails"}, c_absent={})
    done = run_pytest(*OWN, "--baseline", "mine.json")
    assert "2 failed, 3 passed, 1 xfailed" in done.stdout
    assert "run the same command with --accept" in done.stdout


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_broken_environment_stops_the_run_with_one_message(run_pytest, three_cases, no_tensorflow, workers):
    done = run_pytest(*OWN, "-n", workers, env=no_tensorflow)
    assert done.returncode == 2
    assert "this TensorFlow is broken" in done.stdout
    assert "failed" not in done.stdout
    assert "Traceback" not in done.stdout


@pytest.mark.skipif(bool(tpu_chips()), reason="this machine has a TPU")
def test_a_missing_tpu_is_no_green_run(run_pytest):
    done = run_pytest("--device=tpu", "-p", "no:cacheprovider", cwd=ROOT)
    assert done.returncode >= 2
    assert "no TPU chip" in done.stdout
    assert "Traceback" not in done.stdout


@pytest.mark.parametrize("plugin", [[], ["-p", "tpucases.plugin"]])
def test_a_users_own_device_option_stays_theirs(run_pytest, tmp_path, plugin):
    (tmp_path / "conftest.py").write_text("def pytest_addoption(parser):\n    parser.addoption('--device')\n")
    (tmp_path / "test_mine.py").write_text("def test_it(request):\n    assert request.config.option.device == 'mps'\n")
    done = run_pytest(*plugin, "--device=mps", "test_mine.py")
    assert done.returncode == 0, done.stdout
    assert " 1 passed in" in done.stdout
