"""`tpucases doctor`, on environments that are really broken."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from msgspec.structs import replace

from tpucases.doctor import as_text
from tpucases.doctor.facts import _VARIABLES, Facts, Import, gather
from tpucases.doctor.problems import find_problems
from tpucases.environments.compilers import COMPILER, TPU_KERNELS, build_compiler, compiler_variables
from tpucases.running.runner import tpu_turn


@pytest.fixture(autouse=True)
def _no_tpu_variables(monkeypatch):
    for name in _VARIABLES:
        monkeypatch.delenv(name, raising=False)


def ours(problems, holder=None):
    """doctor sees the whole machine, where any other process may hold libtpu's lock."""
    return [one for one in problems if one["case"] != "tpu_in_use" or one["command"] == f"kill {holder}"]


@pytest.fixture
def environment(tmp_path):
    """An empty virtual environment, and its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    return tmp_path / "env", next(tmp_path.glob("env/lib/*/site-packages"))


@pytest.fixture
def doctor(tpucases):
    def run(*arguments, env=None, holder=None):
        done = tpucases("doctor", "--json", *arguments, env=env)
        problems = json.loads(done.stdout)["problems"]
        assert done.returncode == bool(problems)
        return ours(problems, holder)

    return run


def cases(problems):
    return [problem["case"] if isinstance(problem, dict) else problem.case for problem in problems]


def test_a_healthy_machine_has_no_problems(tmp_path):
    facts = replace(gather(Path(sys.executable), 300, root=tmp_path), holders=[])
    assert facts.imports["tensorflow"].version
    assert as_text(facts, find_problems(facts)).endswith("No problems found.")


def test_no_compiler_keeps_libtpu_off_and_says_so(tpucases, environment, undeclared):
    python, packages = environment
    (packages / "jax.py").write_text("import os; __version__ = os.environ['TPU_LOAD_LIBRARY']")
    (packages / "libtpu-1.dist-info").mkdir()
    (packages / "libtpu-1.dist-info/METADATA").write_text("Name: libtpu\nVersion: 1\n")
    for flags, may_load in [(["--no-compiler"], "0"), ([], "1")]:
        done = tpucases("doctor", "--json", "--framework=jax", "--python", python, *flags)
        assert json.loads(done.stdout)["facts"]["imports"]["jax"]["version"] == may_load
        assert ("libtpu was not loaded" in done.stderr) == bool(flags)


def test_no_tensorflow(doctor, environment):
    (problem,) = doctor("--python", environment[0])
    assert problem["case"] == "tensorflow_not_installed"
    assert problem["command"] == f"{environment[0]}/bin/python -m pip install tensorflow"


@pytest.mark.slow
def test_a_chip_with_stock_tensorflow_and_addons_with_keras_3(environment, tmp_path):
    (environment[1] / "default.pth").write_text(sysconfig.get_path("purelib"))
    chip = tmp_path / "sys/bus/pci/devices/0000:00:04.0"
    chip.mkdir(parents=True)
    (chip / "vendor").write_text("0x1ae0\n")
    (chip / "device").write_text("0x0063\n")
    facts = replace(gather(environment[0] / "bin/python", 300, root=tmp_path), holders=[])
    problems = find_problems(facts)
    assert cases(problems) == ["tpu_no_opkernel", *["addons_import"] * ("tensorflow-addons" in facts.packages)]
    assert "install tensorflow-tpu==" in problems[0].command


@pytest.mark.parametrize(("code", "said"), [("os.abort()", "SIGABRT"), ("time.sleep(600)", "did not finish")])
def test_it_survives_the_import(doctor, environment, code, said):
    (environment[1] / "tensorflow.py").write_text(f"import os, time\n{code}")
    (problem,) = doctor("--python", environment[0], "--timeout", 5)
    assert said in problem["problem"]


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_secrets_are_never_printed(tpucases, environment, form):
    (environment[1] / "tensorflow.py").write_text("import os; raise OSError(os.environ['HF_TOKEN'])")
    env = {"HF_TOKEN": "hunter2-one", "TPU_API_KEY": "hunter2-two", "TPU_NAME": "grpc://me:hunter2@127.0.0.1:1"}
    done = tpucases("doctor", "--python", environment[0], *form, env=env)
    assert "OSError: ***" in done.stdout
    assert "grpc://***@127.0.0.1:1" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def on_a_tpu(packages, keras="3.11.3", **variables):
    imports = {"tensorflow": Import("2.19.1", libtpu="libtpu" in packages), "keras": Import(keras)}
    return Facts("python", "3.11.7", ["v5e"], 0, packages, imports, variables, [])


GOOD = {"tensorflow-tpu": "2.19.1", "libtpu": "0.0.10"}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (on_a_tpu(GOOD), []),
        (on_a_tpu({**GOOD, "libtpu": "0.0.42.1"}), ["libtpu_mismatch"]),
        (on_a_tpu({"tensorflow-tpu": "2.19.1"}), ["libtpu_mismatch"]),
        (on_a_tpu(GOOD, keras="3.8.0"), ["replica_nan_metrics"]),
        (on_a_tpu(GOOD, keras="3.5.0"), ["replica_gradient_scale"]),
        (on_a_tpu(GOOD, TPU_LOAD_LIBRARY="0"), ["tpu_no_opkernel"]),
        (on_a_tpu(GOOD, TPU_LOAD_LIBRARY="0", TPU_NAME="pod"), []),
        (on_a_tpu(GOOD, TPU_LIBRARY_PATH="/no/such/libtpu.so"), ["libtpu_mismatch"]),
    ],
)
def test_rules_beside_a_chip(facts, expected):
    assert cases(find_problems(facts)) == expected


@pytest.mark.parametrize("libtpu", ["0.0.17", "0.0.42.1", None])
def test_the_release_that_is_known_only_to_import_is_replaced_whatever_its_libtpu(libtpu):
    (problem,) = find_problems(on_a_tpu({"tensorflow-tpu": "2.20.0", **({"libtpu": libtpu} if libtpu else {})}))
    assert problem.command == (
        "python -m pip uninstall -y tensorflow-tpu && python -m pip install tensorflow-tpu==2.19.1 libtpu==0.0.10"
    )


def test_a_python_with_no_wheel_of_the_advised_build_is_told_to_make_another():
    (problem,) = find_problems(replace(on_a_tpu({"tensorflow-cpu": "2.20.0"}), python="3.13.1"))
    assert problem.command.split(" && ") == [
        "python -m pip install uv",
        "python -m uv venv --seed --python 3.11 tpu-env",
        "tpu-env/bin/python -m pip install tensorflow-tpu==2.19.1 libtpu==0.0.10",
    ]


@pytest.mark.parametrize("chip", ["7x", "8i", "8t"])
@pytest.mark.parametrize("packages", [GOOD, {"tensorflow": "2.22.0"}])
def test_no_build_is_advised_for_a_chip_that_none_serves(chip, packages):
    (problem,) = find_problems(replace(on_a_tpu(packages), chips=[chip]))
    assert f"runs on a TPU {chip}" in problem.problem and problem.command == "tpucases doctor --framework jax"


@pytest.mark.compiler
def test_the_tpu_build_with_a_libtpu_that_is_too_new(doctor, environment):
    (environment[1] / "tpu.pth").write_text(str(build_compiler(TPU_KERNELS).site_packages))
    assert "host_transfer_manager" in cases(doctor("--python", environment[0]))
    newer = build_compiler(COMPILER).site_packages / "libtpu/libtpu.so"
    (problem,) = doctor("--python", environment[0], env={"TPU_LIBRARY_PATH": str(newer)})
    assert (problem["case"], problem["command"]) == ("libtpu_mismatch", "unset TPU_LIBRARY_PATH")
    assert "not available in this library" in problem["problem"]


@pytest.mark.compiler
def test_a_process_that_holds_libtpu_is_named(doctor, environment, tmp_path):
    env = compiler_variables(tmp_path)
    del env["ALLOW_MULTIPLE_LIBTPU_LOAD"], env["TPU_LOAD_LIBRARY"]
    code = "from jax.experimental import topologies as t; t.get_topology_desc('v5e:2x2', 'tpu'); input('held\\n')"
    command = [build_compiler(COMPILER).python, "-c", code, "hunter2"]
    with tpu_turn(), subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        problem = doctor("--python", environment[0], holder=holder.pid)[-1]
        holder.communicate(b"done")
    assert (problem["case"], problem["command"]) == ("tpu_in_use", f"kill {holder.pid}")
    assert "hunter2" not in problem["problem"]


def test_a_tpu_images_plugin_variables_do_not_reach_the_import(doctor, environment):
    (environment[1] / "tensorflow.py").write_text("import os; raise OSError([n for n in os.environ if 'PLUGG' in n])")
    env = {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": sys.executable, "NEXT_PLUGGABLE_DEVICE_USE_C_API": "true"}
    (problem,) = doctor("--python", environment[0], env=env)
    assert problem["problem"].endswith("OSError: []")
