"""JAX for real, without the TPU compiler."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from answers import answer_of, lines, marked

from tpucases.base.files import BASELINES
from tpucases.environments.recipes import DEFAULT_JAX
from tpucases.frameworks import JAX
from tpucases.records import read_results

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(__file__).parents[1] / "rehearsals" / "on_jax"  # a folder named jax would shadow the package
SOUND = ["flax_optax", "pmap_regression", "sharded_kernel", "keras_data_parallel", "keras_model_parallel"]
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("version", JAX.releases.locked())
def test_the_catalogue_agrees_with_its_baseline(tpucases, tmp_path, version):
    done = tpucases("run", "--jax", version, "--device=virtual-tpu", "--no-compiler", "--out", tmp_path)
    assert done.returncode == 0, done.stdout
    found, recorded = (
        {result.case: (result.verdicts, result.evidence) for result in read_results(path).results}
        for path in (tmp_path, BASELINES / f"jax-{version}-tpu-trace-v5e-8.json")
    )
    assert found == recorded
    assert {evidence for _, evidence in found.values()} == {"tpu-trace", "cpu", "none"}


def test_pytest_runs_the_cases_of_jax():
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--jax", DEFAULT_JAX, "--no-compiler"]
    done = subprocess.run([*command, "-k", "vmem or sharding_indivisible"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "2 passed, 4 skipped" in done.stdout) == (0, True), done.stdout
    assert done.stdout.splitlines()[-1].endswith("2 of 3 cases need it, and did not run.")


def test_upgrade_names_the_check_that_pallas_s_interpreter_gained(tpucases):
    done = tpucases("upgrade", "--jax", "0.12.1", "0.6.2", "pallas_output_revisited", "--no-compiler", "--json")
    assert done.returncode == 1, done.stderr
    assert [(one["change"], one["worse"]) for one in json.loads(done.stdout)["changes"]] == [("failure-changed", True)]


def test_bisect_finds_the_release_and_says_that_nothing_was_compiled(tpucases, write_case):
    body = "import jax; assert rig.devices()[0].platform == 'tpu'; 1 / (jax.__version__ == '0.12.1')"
    write_case(broken=body, constants='FRAMEWORK = "jax"')
    done = tpucases("bisect", "sample", "--cases=cases", "--from=0.12.1", "--to=0.12.2", "--no-compiler", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["tried"] == {"0.12.1": "not-reproduced, works", "0.12.2": "reproduced, works"}
    assert "not compiled for a TPU" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_script_is_traced(tpucases, name):
    answer = answer_of(tpucases("rehearse", SCRIPTS / f"{name}.py", "--jax", DEFAULT_JAX, "--no-compiler", "--json"))
    assert all(one["executed"] and not one["compiles"] for one in answer["programs"])
    assert answer["verdict"] == "traced" and answer["programs"], json.dumps(answer, indent=1)


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("faulty_*.py")), ids=lambda script: script.stem)
def test_every_fault_is_found_at_its_own_line(tpucases, script):
    answer = answer_of(tpucases("rehearse", script, "--jax", DEFAULT_JAX, "--no-compiler", "--json"))
    assert lines(answer["findings"]) == marked(script, "fault")
    assert lines(answer["warnings"]) == marked(script, "too large")


SLICE = """
import jax, numpy as np
from jax.experimental import mesh_utils, pallas as pl
from jax.experimental.pallas import tpu as pltpu
mesh = mesh_utils.create_device_mesh((2, jax.device_count() // 2), allow_split_physical_axes=True)
info = pltpu.get_tpu_info()
print(jax.default_backend(), info.chip_version, info.num_cores, len({one.id for one in mesh.flat}))
def double(x, out):
    out[...] = 2 * x[...]
ones = np.ones((8, 128), "float32")
print(pl.pallas_call(double, jax.ShapeDtypeStruct(ones.shape, ones.dtype))(ones).sum())
"""


@pytest.mark.parametrize(
    ("chip", "cores", "joined"),
    [
        *[("v2", 8, 1), ("v3", 32, 1), ("v4", 4, 2), ("v5e", 16, 1), ("v5p", 8, 2), ("v6e", 4, 1)],
        *[("7x", 32, 1), ("8i", 4, 1), ("8t", 8, 1)],
    ],
)
def test_jax_knows_the_named_chip_with_no_libtpu(tpucases, tmp_path, chip, cores, joined):
    (tmp_path / "slice.py").write_text(SLICE)
    done = tpucases("rehearse", "slice.py", "--no-compiler", "--chip", chip, "--cores", cores)
    printed = [line[2:] for line in done.stderr.splitlines() if line.startswith("|")]
    assert printed == [f"tpu {chip} {joined} {cores}", "2048.0"], done.stdout


@pytest.mark.parametrize(("factory", "cases"), [("classifier", []), ("own_step_with_schur", ["jax_op_not_on_tpu"])])
def test_a_factory_for_jax_is_checked_on_jax(tpucases, factory, cases):
    answer = answer_of(tpucases("check", f"{SCRIPTS}/models.py:{factory}", "--no-compiler", "--json"))
    assert (answer["verdict"], answer["jax"]) == ("fails" if cases else "traced", DEFAULT_JAX), answer
    assert [one["case"] for one in answer["findings"]] == cases
