"""Installing into an empty virtual environment, away from the checkout."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tpucases import catalog
from tpucases.records import baselines, read_results

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def output(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return output(sys.executable, "-m", "uv", *arguments)


def wheel(folder):
    uv("build", "--out-dir", folder, ROOT)  # through the source distribution, which must be whole too
    (built,) = folder.glob("*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(built).namelist()} == {"tpucases"}
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_and_brings_no_tensorflow(tmp_path, source):
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/tpucases"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", python, source(tmp_path / "dist"))
    assert len(json.loads(output(command, "list", "--json", cwd=tmp_path))) == len(catalog.load())
    results = json.loads(output(command, "run", "fake_param", "--device=cpu", "--json", "--out=out", cwd=tmp_path))
    assert [(result["broken"], result["fixed"]) for result in results["results"]] == [("reproduced", "works")]
    name = baselines.file_name(read_results(tmp_path / "out").environment)
    assert f"No verdict differs from the baseline {name}" in (tmp_path / "out/index.html").read_text()
    assert "tensorflow" not in uv("pip", "freeze", "--python", python)
