"""`tpucases show ID --script`: the script fails as its case does, with no tpucases."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tpucases import catalog
from tpucases.frameworks import JAX
from tpucases.running.reproducer import standalone_script

CASES = catalog.load()


def run_script(path, *arguments):
    # A file, since a worker that the script started may hold a pipe open.
    with path.with_suffix(".log").open("w+") as log:
        status = subprocess.run([sys.executable, path, *arguments], stdout=log, stderr=log, timeout=600).returncode
        log.seek(0)
        return status, log.read()


@pytest.mark.parametrize("case_id", ["context_id", "fake_param", "checkpoint_silent_restore"])
@pytest.mark.slow
def test_the_script_fails_in_the_same_way(tpucases, tmp_path, runner, case_id):
    case, script = catalog.find(CASES, case_id), tmp_path / "reproducer.py"
    script.write_text(tpucases("show", case_id, "--script").stdout)
    status, output = run_script(script)
    assert status == 1
    seen = runner.run(case, "broken")
    assert seen.verdict == "reproduced"
    assert seen.seen.split(":")[0] in output
    assert re.search(case.symptom.match or re.escape(seen.seen), output, re.DOTALL)


@pytest.mark.slow
def test_the_script_also_runs_the_fix(tmp_path):
    script = tmp_path / "reproducer.py"
    script.write_text(standalone_script(catalog.find(CASES, "context_id")))
    status, output = run_script(script, "fixed")
    assert (status, output.splitlines()[-1]) == (0, "Finished.")


def test_the_files_that_a_case_imports_go_with_it_into_a_script_and_a_swap(write_case, runner, tmp_path):
    path = write_case(constants="from _helper import divide", broken="divide(rig, 0)", fixed="divide(rig, 1)")
    path.with_name("_helper.py").write_text("from _shared.one import ONE\ndef divide(r, n): r.compare(ONE / n, 1)")
    path.with_name("_shared").mkdir()
    (path.parent / "_shared/one.py").write_text("ONE = len('\\\\')  # é")
    (case,) = catalog.load(path.parent)
    (tmp_path / "alone.py").write_text(standalone_script(case))
    status, output = run_script(tmp_path / "alone.py", "fixed")
    assert (status, output.splitlines()[-1]) == (0, "Finished.")
    swap = runpy.run_path(str(Path(__file__).parents[2] / "scripts/swap.py"))
    assert swap["verdicts"](runner, swap["swapped"](case, tmp_path)) == ["not-reproduced", "fails"]


def test_every_script_is_whole_and_stands_alone(tmp_path):
    for case in catalog.runnable(CASES):
        if not {"tpu-compiler", "any-tpu"} & set(case.needs) and not case.rig_calls & set(JAX.lent):
            script = standalone_script(case)
            assert not re.search(r"^\s*(import|from) (tpucases|\.)", script, re.MULTILINE), case.id
            assert "\nWORDINGS = " not in script, case.id
            (tmp_path / f"{case.id}.py").write_text(script)
    undefined = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821", tmp_path]
    done = subprocess.run(undefined, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
