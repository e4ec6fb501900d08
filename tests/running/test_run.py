"""`tpucases run`, from the command line to the four files."""

import json
from xml.etree import ElementTree

import msgspec
import pytest

from tpucases.base.terminal import console
from tpucases.records import read_results
from tpucases.report.console import print_results
from tpucases.running import grading
from tpucases.running.options import Options
from tpucases.running.plan import Plan


@pytest.mark.slow
def test_a_run_writes_its_report_and_answers_to_a_baseline(tpucases, write_case, tmp_path):
    write_case("proven")
    write_case("absent", broken="pass")
    write_case("other", broken="[][0]")
    write_case("on_tpu", constants='NEEDS = ["tpu"]')
    run = ["run", "--cases", "cases", "--out", "out", "--device", "cpu"]

    first = tpucases(*run, "--json")
    assert first.returncode == 1
    assert first.stderr.splitlines()[-1].startswith("No baseline matches")
    assert "FAILED other::broken: different-failure: IndexError" in first.stderr
    results = json.loads(first.stdout)
    assert results == json.loads((tmp_path / "out/results.json").read_text())
    assert (results["format"], results["environment"]["device"]) == (1, "cpu")
    assert {one["case"]: (one["broken"], one["fixed"], one["evidence"]) for one in results["results"]} == {
        "proven": ("reproduced", "works", "cpu"),
        "absent": ("not-reproduced", "works", "cpu"),
        "other": ("different-failure", "works", "cpu"),
        "on_tpu": ("skipped", "skipped", "none"),
    }
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["8", "1", "3"]
    for name in ("index.html", "report.md"):
        assert "Nothing in this run was executed on TPU hardware" in (tmp_path / "out" / name).read_text()

    accepted = tpucases(*run, "--baseline", "mine", "--accept")
    assert accepted.returncode == 0
    assert "1 of 4 cases proven" in accepted.stdout

    write_case("other")  # even a change for the better is a difference
    (tmp_path / "cases/job.py").write_text("def fixed(rig):\n    rig.compare(1, 2)\n")
    changed = tpucases(*run, "--baseline", "mine")
    assert "FAILED job::fixed: fails: Wrong value" in changed.stderr
    assert changed.stderr.splitlines()[-1].endswith("for 4 of 5 cases. No baseline holds job.")
    assert changed.returncode == 1
    assert "FAILED other::broken: reproduced" in changed.stderr
    assert "--accept" in changed.stderr


def test_the_table_counts_the_documented_cases_and_lists_none(write_results, capsys):
    results = read_results(write_results("results.json", proven={}))
    print_results(console(), msgspec.structs.replace(results, documented_only=["first_id", "second_id"]))
    printed = capsys.readouterr().out
    assert "not run: 2 more" in printed and "_id" not in printed


def test_a_run_that_skipped_everything_fails_and_records_nothing(write_results, tmp_path, capsys):
    skipped = {"broken": "skipped", "fixed": "skipped", "fixed_seen": "needs --device=tpu"}
    results = read_results(write_results("run.json", one=skipped))
    plan = Plan.of(Options(baseline=tmp_path / "mine.json", accept=True))
    assert grading.announce(results, plan.settle_baseline(results)) == 2
    assert capsys.readouterr().err.endswith("every check was skipped. one: needs --device=tpu.\n")
    assert not (tmp_path / "mine.json").exists()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("raise ImportError('libfoo.so is missing')", "libfoo.so"),
        ("import os; print('bad CPU'); os.abort()", "bad CPU"),
    ],
)
def test_a_broken_tensorflow_is_reported_once(tpucases, tmp_path, code, said):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/tensorflow.py").write_text(code)
    done = tpucases("run", "--out", "out", "--device", "cpu", env={"PYTHONPATH": "site"})
    assert done.returncode == 2
    assert done.stderr.count("is broken") == 1
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--out", "a_file/out"], "Cannot write to a_file/out"),
        (["--python", "nowhere"], "no such interpreter"),
        (["--python", "python3", "--tf", "2.1.0"], "cannot go with"),
        (["--baseline", "nowhere"], "There is no baseline at nowhere"),
        (["--device", "npu"], "There is no device 'npu'"),
    ],
)
def test_wrong_use_is_refused_before_tensorflow_starts(tpucases, tmp_path, arguments, words):
    (tmp_path / "a_file").touch()
    done = tpucases("run", *arguments)
    assert done.returncode == 2
    assert words in done.stderr
    assert "Starting TensorFlow" not in done.stderr


def test_version_and_completion(tpucases):
    assert tpucases("--version").stdout.startswith("tpucases 0.")
    words = {"_TPUCASES_COMPLETE": "complete_bash", "COMP_WORDS": "tpucases show fake_", "COMP_CWORD": "2"}
    assert tpucases(env=words).stdout.split() == ["fake_param", "fake_param_addons_crf"]


@pytest.mark.parametrize("command", ["upgrade", "matrix"])
def test_jax_names_the_framework_of_the_versions(tpucases, command):
    done = tpucases(command, "--jax", "0.6.2", "0.12.1", "--family", "checkpoints")
    assert done.returncode == 2
    assert "this run is of JAX" in done.stderr
