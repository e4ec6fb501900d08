"""Declaring that there is no TPU compiler, and finding that there is none. Only a loopback index is asked for it."""

import subprocess
import sys
from pathlib import Path

import pytest
from answers import answer_of
from package_index import publish, serving

from tpucases import catalog
from tpucases.base.errors import BrokenEnvironmentError, CompilerUnavailableError, TpucasesError
from tpucases.environments import cache
from tpucases.environments.compilers import COMPILER, build_compiler, require_compiler_host
from tpucases.environments.packages import import_path, installed_packages
from tpucases.environments.recipes import libtpu_pin
from tpucases.frameworks import JAX
from tpucases.machine import choose_target
from tpucases.records import NO_COMPILER, Environment, baselines
from tpucases.running.needs import unmet_need
from tpucases.running.plan import python_for

ROOT = Path(__file__).parents[2]
MODELS = Path(__file__).parents[1] / "sample_models.py"
SCRIPTS = Path(__file__).parents[1] / "rehearsals"
REFUSED = "The TPU compiler cannot be installed: the package index refuses libtpu"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--device=tpu-compiler", "--chip=v9"], "v2, v3, v4, v5e"),
        (["--device=tpu-compiler", "--no-compiler"], "cannot go with --no-compiler"),
        (["--device=cpu", "--chip=v4"], "needs --device=tpu-compiler"),
        (["--device=tpu-compiler", "--tf=2.15.1"], "cannot go with --tf"),
        (["--device=tpu-compiler", "--python", sys.executable], "cannot compile even"),
    ],
)
def test_what_cannot_work_is_refused(tpucases, undeclared, arguments, said):
    done = tpucases("run", "fake_param", *arguments)
    assert done.returncode == 2
    assert said in done.stderr


def test_libtpu_is_never_loaded_beside_a_chip(tmp_path):
    chip = tmp_path / "sys/bus/pci/devices/0000:00:04.0"
    chip.mkdir(parents=True)
    (chip / "vendor").write_text("0x1ae0\n")
    (chip / "device").write_text("0x005e\n")
    with pytest.raises(TpucasesError, match="running job"):
        require_compiler_host(tmp_path)
    assert choose_target("virtual-tpu", root=tmp_path, compiler=False).only_traces
    with pytest.raises(TpucasesError, match="auto, which found 1 TPU v4 chips, needs libtpu"):
        choose_target(root=tmp_path, compiler=False)


@pytest.mark.parametrize(("value", "allowed"), [("1", False), ("true", False), ("0", True), ("", True)])
def test_the_variable_declares_it_too(monkeypatch, value, allowed):
    monkeypatch.setenv("TPUCASES_NO_COMPILER", value)
    assert choose_target("virtual-tpu").compiler == allowed


def test_a_mac_has_the_virtual_tpu_once_it_says_so(undeclared, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(CompilerUnavailableError, match=r"x86-64 Linux only.*--no-compiler"):
        choose_target("virtual-tpu")
    assert choose_target("virtual-tpu", compiler=False).only_traces


def test_a_case_that_needs_libtpu_is_skipped_for_that_and_no_other_is():
    traced = Environment("2.22.0", "3.16.0", "3.11.7", "virtual-tpu", "v5e", cores=8, compiler="none")
    cases = catalog.runnable(catalog.load())
    lacking = {case.id for case in cases if unmet_need(case, traced, {}, compiler=False) == NO_COMPILER}
    assert lacking == {case.id for case in cases if "tpu-compiler" in case.needs}
    assert baselines.file_name(traced) == "tf-2.22.0-tpu-trace-v5e-8.json"


@pytest.fixture
def index(undeclared, monkeypatch, tmp_path):
    """It has all that the compiler's environment needs, but refuses libtpu."""
    pins = dict(line.split("==") for line in COMPILER.lock.read_text().splitlines()[1:])
    published = {name: [version] for name, version in pins.items() if name != "libtpu"}
    published["jax"].append(JAX.releases.default)
    with serving(tmp_path, monkeypatch, published) as server:
        server.refused.add("libtpu")
        yield server


@pytest.mark.parametrize("refused", [{"libtpu"}, set()], ids=["403", "404"])
def test_a_refused_install_says_so_and_what_works_without(index, refused):
    index.refused = refused
    with pytest.raises(CompilerUnavailableError, match=f"{REFUSED}.*--no-compiler") as caught:
        build_compiler(COMPILER)
    assert "unsatisfiable" not in str(caught.value) and "/libtpu/" in index.asked
    assert not isinstance(caught.value, BrokenEnvironmentError)  # or `bisect` would step over a release for it
    assert cache.entries() == []


def test_an_index_that_is_down_is_not_taken_for_a_refusal(index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{index.server_port}/503/text/html/")
    with pytest.raises(CompilerUnavailableError, match=r"cannot be installed: .*a working index.*--no-compiler"):
        build_compiler(COMPILER)


@pytest.mark.slow
def test_a_run_that_cannot_have_the_compiler_stops_and_one_that_declares_it_counts(tpucases, index, tmp_path):
    run = ["run", "fake_param", "hbm_out_of_memory", "--device=virtual-tpu"]
    declared = tpucases(*run, "--no-compiler")
    assert (declared.returncode, index.asked) == (0, []), declared.stderr
    assert "1 of 2 cases proven, 1 left to the TPU compiler" in declared.stdout
    assert declared.stderr.endswith("nothing was compiled for a TPU: 1 of 2 cases needs it, and did not run.\n")
    for page in (tmp_path / "reports/latest").iterdir():
        assert "compiled by the TPU compiler" not in page.read_text(), page.name
    silent = tpucases(*run)
    assert silent.returncode == 2 and REFUSED in silent.stderr and "Traceback" not in silent.stderr


@pytest.mark.slow
def test_pytests_last_line_counts_the_absence(index):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--device=virtual-tpu", "--no-compiler"]
    done = subprocess.run([*command, "fake_param", "tile_padding"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, index.asked) == (0, []), done.stdout
    assert done.stdout.endswith("1 of 2 cases needs it, and did not run.\n")
    nothing = subprocess.run([*command, "tile_padding"], cwd=ROOT, capture_output=True, text=True)
    assert nothing.returncode and "Nothing was tested" in nothing.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "faulty", "sound"),
    [
        ("rehearse", ROOT / "examples/train.py", SCRIPTS / "host_loop.py"),
        ("check", f"{MODELS}:three_unsupported_ops", f"{MODELS}:classifier"),
    ],
)
def test_findings_wait_for_no_install_and_silence_is_no_pass(tpucases, index, command, faulty, sound):
    found = answer_of(tpucases(command, faulty, "--json"))
    assert (found["verdict"], found["evidence"], index.asked) == ("fails", "tpu-trace", [])
    answer = answer_of(tpucases(command, sound, "--json"))
    assert answer["verdict"] == "unknown" and REFUSED in answer["reason"] and "--no-compiler" in answer["reason"]


@pytest.fixture
def jax(tmp_path):
    """Built from the real index, and then lent to the empty cache."""
    python = JAX.releases.python(None, JAX.releases.default)
    (tmp_path / "cache/environments").mkdir(parents=True)
    (tmp_path / "cache/environments" / python.parents[1].name).symlink_to(python.parents[1])
    return python


@pytest.mark.slow
def test_jax_asks_for_libtpu_only_where_it_is_needed(tpucases, jax, index):
    assert not list(jax.parents[1].glob("lib/*/site-packages/libtpu*"))
    on_cpu = tpucases("run", "donated_buffer", "--device=cpu")
    faulty = answer_of(tpucases("rehearse", SCRIPTS / "on_jax/faulty_ops.py", "--json"))
    assert (on_cpu.returncode, faulty["verdict"], index.asked) == (0, "fails", [])
    answer = answer_of(tpucases("check", f"{SCRIPTS}/on_jax/models.py:classifier", "--json"))
    assert answer["verdict"] == "unknown" and REFUSED in answer["reason"]
    run, own = tpucases("run", "donated_buffer"), tpucases("run", "donated_buffer", "--python", jax)
    assert (run.returncode, own.returncode) == (2, 2)
    assert REFUSED in run.stderr and "--no-compiler" in own.stderr


@pytest.mark.slow
def test_jaxs_libtpu_is_a_layer_of_its_own(jax, index, tmp_path):
    """The wheel is an empty one with that name, and nothing loads it."""
    name, version = libtpu_pin(JAX.releases.default).split("==")
    publish(tmp_path / "index", name, version)
    index.refused.clear()
    assert JAX.installed_compiler(jax) is None
    python = python_for(choose_target("virtual-tpu"), framework=JAX)
    assert JAX.installed_compiler(jax).python == python
    held = [installed_packages(import_path(one)) for one in (jax, python)]
    assert [(one["jax"], one.get(name)) for one in held] == [(JAX.releases.default, one) for one in (None, version)]


@pytest.mark.slow
def test_the_upgrade_commands_take_the_flag(tpucases, request):
    for version in ("0.6.2", "0.12.1"):
        JAX.releases.python(None, version)
    request.getfixturevalue("undeclared")
    done = tpucases("upgrade", "--jax", "0.6.2", "0.12.1", "donated_buffer", "x64_on_tpu", "--no-compiler")
    assert done.stdout.endswith("Without the TPU compiler, 1 of the cases did not run.\n"), done.stderr
    assert "tpu-trace: no TPU" in done.stdout and "virtual-tpu" not in done.stdout
    matrix = tpucases("matrix", "--jax", "0.12.1", "--family=jax-compile", "--no-compiler")
    assert matrix.returncode == 0 and matrix.stderr.splitlines()[-1].startswith("Without the TPU compiler")
