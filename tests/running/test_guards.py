"""A user's guards find the user's project, and one that never passed is no pass."""

import json
import subprocess
import sys

import pytest

from tpucases import TpucasesError
from tpucases.records import read_results
from tpucases.records.changes import compare
from tpucases.records.results import GUARD
from tpucases.running.project import project_folders

NO_IMPORT = "ModuleNotFoundError: No module named 'ours'"
PASSES = {"broken": "skipped", "broken_seen": GUARD}
FAILS = {**PASSES, "fixed": "fails", "fixed_seen": NO_IMPORT}
UNLOADED = {"broken": "different-failure", "broken_seen": NO_IMPORT, "fixed": "fails", "fixed_seen": NO_IMPORT}
NO_INDEX = {"broken": "error", "broken_seen": "no index"}


@pytest.mark.parametrize(
    ("old", "new", "status", "compared"),
    [
        (FAILS, FAILS, 3, 1),
        (FAILS, {**FAILS, "fixed_seen": "KeyError: 1"}, 3, 2),
        (UNLOADED, UNLOADED, 3, 1),
        (NO_INDEX, NO_INDEX, 3, 1),
        (PASSES, FAILS, 1, 2),
        (FAILS, PASSES, 0, 2),
        ({"fixed": "fails"}, {"fixed": "fails"}, 0, 2),
    ],
)
def test_a_case_that_went_wrong_on_both_sides_compared_nothing(write_results, old, new, status, compared):
    found = compare(*(read_results(write_results("r.json", sound={}, job=side)) for side in (old, new)))
    assert (found.status, found.compared) == (status, compared)
    assert ("job never passed, so it compared nothing" in str(found)) == (status == 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["src", "my lib"]'),
        ("pyproject.toml", '[tool.pytest]\npythonpath = ["src", "my lib"]'),
        ("pytest.toml", '[pytest]\npythonpath = ["src", "my lib"]'),
        ("pytest.ini", "\ufeff[pytest]\r\naddopts = -k 100%\r\npythonpath =\r\n  src\r\n  'my lib'\r\n"),
        ("setup.cfg", '[tool:pytest]\npythonpath = src "my lib"'),
    ],
)
def test_pytests_pythonpath_is_read_from_the_nearest_file_that_has_its_settings(tmp_path, monkeypatch, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/pyproject.toml").write_text("[tool.ruff]\nline-length = 80")
    monkeypatch.chdir(tmp_path / "inner")
    assert project_folders() == [tmp_path / "src", tmp_path / "my lib", tmp_path / "inner"]


def test_settings_that_cannot_be_read_are_named(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TpucasesError, match=r"pyproject\.toml"):
        project_folders()


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]',
        "src/ours/__init__.py": "RATE = 2",
        "settings.py": "RATE = 2",
        "guards/job.py": '"""Ours"""\nimport ours, settings\ndef fixed(rig): rig.compare(ours.RATE, settings.RATE)',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


@pytest.mark.slow
def test_an_upgrade_passes_only_while_the_guard_imports_the_project(tpucases, project, tmp_path):
    upgrade = ["upgrade", "2.22.0", "2.22.0", "--cases", "guards"]
    assert tpucases(*upgrade).stdout.endswith("No changes in the 1 cases compared.\n")
    (tmp_path / "settings.py").unlink()
    done = tpucases(*upgrade)
    assert done.returncode == 3 and "No changes" not in done.stdout and "No module named 'settings'" in done.stdout


@pytest.mark.slow
def test_under_pytest_too(project, tmp_path):
    command = [sys.executable, "-m", "pytest", "-p", "tpucases.plugin", "--cases", "guards", "--device=cpu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and " 1 passed" in done.stdout, done.stdout


@pytest.mark.slow
def test_with_no_package_index_one_case_is_an_error_and_the_rest_is_reported(tpucases, tmp_path):
    from tpucases.frameworks import JAX

    python = JAX.releases.python(None, JAX.releases.default)
    env = {"TPUCASES_CACHE": str(tmp_path / "cache"), "UV_CACHE_DIR": str(tmp_path / "uv"), "UV_OFFLINE": "1"}
    done = tpucases("run", "jax_version_skew", "donated_buffer", "--python", python, "--device=cpu", env=env)
    results = {
        one["case"]: one for one in json.loads((tmp_path / "reports/latest/results.json").read_text())["results"]
    }
    assert (done.returncode, results["donated_buffer"]["fixed"]) == (2, "works")
    assert results["jax_version_skew"]["broken"] == "error"
    assert "network cannot be reached" in results["jax_version_skew"]["broken_seen"]
