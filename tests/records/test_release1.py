"""What release 1 (79007cf) offered keeps working. It wrote the JSON files in release1/, which never change."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import typer.main

import tpucases as package
from tpucases import catalog
from tpucases.records import baselines, read_results

FOLDER = Path(__file__).with_name("release1")
INTERFACE = json.loads((FOLDER / "interface.json").read_text())


def test_every_command_keeps_its_flags():
    from tpucases.cli.app import _app

    commands = typer.main.get_command(_app("")).commands
    for command, released in INTERFACE["flags"].items():
        assert set(released) <= {"--help", *(flag for option in commands[command].params for flag in option.opts)}
    shown = subprocess.check_output([sys.executable, "-m", "pytest", "-p", "tpucases.plugin", "--help"], text=True)
    assert set(INTERFACE["pytest"]) <= set(re.findall(r"--[\w-]+", shown))


def test_the_package_keeps_its_three_names():
    assert package.explain("Unable to find a context_id matching the specified one")
    with pytest.raises(package.TpucasesError):
        package.check("absent.keras")


def test_every_case_id_and_constant_remains():
    from tpucases.catalog.constants import KNOWN

    assert set(INTERFACE["cases"]) <= {case.id for case in catalog.load()}
    assert set(INTERFACE["constants"]) <= set(KNOWN)


@pytest.mark.parametrize("name", ["results.json", "baseline.json"])
def test_stored_files_open_whole(tpucases, name):
    assert json.loads(msgspec.json.encode(read_results(FOLDER / name))) == json.loads((FOLDER / name).read_text())
    assert tpucases("compare", FOLDER / name, FOLDER / "results.json").returncode == 0


def test_a_stored_baseline_still_applies():
    environment = read_results(FOLDER / "results.json").environment
    assert baselines.matching(FOLDER / "baseline.json", environment).results["every_call"].proven


def keys(value, path=""):
    if isinstance(value, dict):
        return {f"{path}/{key}" for key in value}.union(*(keys(item, f"{path}/{key}") for key, item in value.items()))
    return set().union(*(keys(item, path) for item in value)) if isinstance(value, list) else set()


ANSWERS = {
    "list": ["list"],
    "show": ["show", "fake_param"],
    "explain": ["explain", "--tf-version=2.15.1"],
    "compare": ["compare", FOLDER / "results.json", FOLDER / "baseline.json", "--cases", FOLDER / "cases"],
}


@pytest.mark.parametrize("command", ANSWERS)
def test_json_keeps_its_keys(tpucases, command):
    done = tpucases(*ANSWERS[command], "--json", input="Unable to find a context_id matching the specified one")
    assert set(json.loads((FOLDER / "keys.json").read_text())[command]) <= keys(json.loads(done.stdout))


def test_a_case_that_uses_all_of_the_rig_gives_the_same_results(runner):
    from tpucases.running.suite import gather

    cases = catalog.load(FOLDER / "cases")
    outcomes = {(case.id, check): runner.run(case, check) for case in cases for check in catalog.CHECKS}
    now, then = gather(cases, runner.environment, outcomes), read_results(FOLDER / "results.json")
    assert [(one.broken, one.fixed, one.evidence, one.broken_seen) for one in now.results] == [
        (one.broken, one.fixed, one.evidence, one.broken_seen) for one in then.results
    ]
    optional = {key for key in keys(msgspec.to_builtins(then)) if "/packages/" in key or "_observation/" in key}
    assert keys(msgspec.to_builtins(then)) - optional <= keys(msgspec.to_builtins(now))
