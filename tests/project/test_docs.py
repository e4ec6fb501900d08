"""The manual: its links, its example case, its CI job and its notebook."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tpucases.catalog.reader import read_case
from tpucases.frameworks import JAX
from tpucases.records import read_results

ROOT = Path(__file__).parents[2]
WRITTEN = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*WRITTEN, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/catalogue/*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


# What looks like a path and is not in the repository: the folders of a reader, what a command writes, and a product.
NOT_OURS = ("my_cases/", "tpu_cases/", "reports/latest", "programs/", "PyTorch/XLA")


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_source_paths_exist(page):
    paths = re.findall(r"`(?:python )?((?:\.?[\w-]+/)+[\w.-]*)[` ]", page.read_text())
    ours = [path for path in paths if not path.startswith(NOT_OURS)]
    assert [
        path for path in ours if not (ROOT / path).exists() and not (ROOT / "harness/tpucases" / path).exists()
    ] == []


def test_the_contents_list_every_page():
    listed = re.findall(r"^\| \[.*?\]\(([\w-]+\.md)\)", (ROOT / "docs/README.md").read_text(), re.MULTILINE)
    assert sorted([*listed, "README.md"]) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_the_example_case_is_proven(runner, tmp_path):
    (tmp_path / "string_op.py").write_text(block("writing-a-case.md", "python"))
    case = read_case(tmp_path / "string_op.py", "other")
    assert [runner.run(case, check).verdict for check in ("broken", "fixed")] == ["reproduced", "works"]


QUICK = re.compile("tpucases (explain|scan|show|compare)")
SESSIONS = [
    pytest.param(command, shown, id=command[-40:], marks=[] if QUICK.search(command) else [pytest.mark.slow])
    for page in WRITTEN
    for command, shown in re.findall(r"```console\n\$ (.*)\n((?s:.*?))```", page.read_text())
    if "bisect" not in command  # it would build an environment for each release that it tries
]


@pytest.mark.parametrize(("command", "shown"), SESSIONS)
def test_a_terminal_session_is_real(command, shown, request, tmp_path):
    """Lines may be wrapped otherwise, and three dots stand for anything."""
    if "rehearse" in command:  # as a reader runs it, who has declared nothing
        request.getfixturevalue("undeclared")
    (tmp_path / "reports").mkdir()  # so that the clone's own last report stays
    for name in ("Makefile", "examples", "tests", "reports/baselines"):
        (tmp_path / name).symlink_to(ROOT / name)
    programs = Path(sys.executable).parent
    command = command.replace("make report", f"make --silent --old-file=setup report BIN={programs} ARGS=--device=cpu")
    env = {**os.environ, "PATH": os.pathsep.join([str(programs), os.environ["PATH"]])}
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True)
    parts = re.split(r"(?<!\S)\.\.\.(?!\S)", " ".join(shown.split()))
    assert re.fullmatch(".*".join(re.escape(part.strip()) for part in parts), " ".join(done.stdout.split())), done


@pytest.mark.parametrize("page", ["upgrades.md", "tutorial.md"])
def test_the_ci_job_passes_actionlint(program, page):
    job = block(page, "yaml")
    done = subprocess.run([program("actionlint"), "-"], input=job, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_the_ci_job_fails_a_pin_that_breaks_something(write_case, tmp_path):
    write_case(fixed="import tensorflow as tf; tf.estimator.Estimator").parent.rename(tmp_path / "tpu_cases")
    pull_request = """
        git init -q && echo tensorflow==2.1.0 > requirements.txt && git add requirements.txt
        git -c user.name=test -c user.email=test@example.org commit -qm base
        echo 'tensorflow==2.22.0  # raised' > requirements.txt
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "BASE": "HEAD", "GITHUB_STEP_SUMMARY": "summary.md"}
    script = pull_request + block("upgrades.md", "yaml").partition("run: |")[2]
    assert subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env).returncode == 1
    assert "the fix stopped working" in (tmp_path / "summary.md").read_text()


@pytest.mark.slow
def test_the_notebook_runs_on_the_cpu(tmp_path, monkeypatch):
    settings = {"SOURCE": ROOT.as_uri(), "DEVICE": "cpu", "IDS": "context_id fake_param"}
    settings.update(JAX=JAX.releases.default, JAX_IDS="donated_buffer")
    for name, value in settings.items():
        monkeypatch.setenv(f"TPUCASES_{name}", value)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "notebooks/run_on_tpu.ipynb", as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    assert [result.proven for result in read_results(tmp_path / "tpucases-report").results] == [True, True]
    assert [result.proven for result in read_results(tmp_path / "tpucases-jax-report").results] == [True]
    assert (tmp_path / "tpucases-env/bin/pip").exists()  # the commands that doctor advises need it
