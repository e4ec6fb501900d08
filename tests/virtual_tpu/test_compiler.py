"""What only libtpu itself can show. `make test-compiler` runs these, and the few in other files with the marker."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from answers import answer_of, lines, marked, places
from fake_compilers import doubling

from tpucases.base.files import BASELINES
from tpucases.catalog.reader import read_case
from tpucases.environments.compilers import TPU_KERNELS, WarmCompiler, build_compiler, general_compiler
from tpucases.environments.recipes import DEFAULT_JAX
from tpucases.frameworks import JAX
from tpucases.in_env.process.messages import CompileRequest
from tpucases.in_env.virtual_tpu.compiler.server import compile_program
from tpucases.machine import CHIPS, MEMORY_GIB, choose_target, topology
from tpucases.records import read_results
from tpucases.running.runner import Runner

SCRIPTS = Path(__file__).parents[1] / "rehearsals"
pytestmark = pytest.mark.compiler


def test_the_catalogue_agrees_with_its_baseline(tpucases):
    done = tpucases("run", "--device=tpu-compiler", "--json")
    assert done.returncode == 0, done.stderr
    assert "tpu-compiler-v5e.json" in done.stderr
    results = {result["case"]: result for result in json.loads(done.stdout)["results"]}
    assert "on XLA_TPU_JIT: FakeParam" in results["fake_param"]["broken_seen"]
    assert "needs execution" in results["context_id"]["broken_seen"]
    for case in [
        "fake_param",
        "hbm_out_of_memory",
        "tile_padding",
        "dynamic_dimension",
        "unsupported_dtype",
        "compiler_abort",
    ]:
        verdicts = [results[case][key] for key in ("broken", "fixed", "evidence")]
        assert verdicts == ["reproduced", "works", "tpu-compiler"]


def test_nothing_is_executed_and_the_chip_counts(write_case):
    def outcome(body):
        return runner.run(read_case(write_case(fixed=f"import tensorflow as tf\n{body}"), "other"), "fixed")

    with Runner(build_compiler(TPU_KERNELS).python, choose_target("tpu-compiler", chip="v2")) as runner:
        assert outcome("assert rig.compile(lambda x: x + 1)(1.0) == 'never compared'").verdict == "works"
        assert outcome("v = tf.Variable(1.0); rig.compile(lambda x: x + v)(1.0)").verdict == "skipped"
        ten_gigabytes = "rig.compile(lambda *xs: sum(map(tf.reduce_sum, xs)))(*[tf.TensorSpec([2**14, 2**15])] * 5)"
        assert "Ran out of memory in memory space hbm" in outcome(ten_gigabytes).seen


@pytest.mark.parametrize(
    ("options", "name"), [([], "tf-2.22.0"), (["--jax", DEFAULT_JAX], f"jax-{DEFAULT_JAX}")], ids=["TensorFlow", "JAX"]
)
def test_the_whole_virtual_tpu_agrees_with_its_baseline(tpucases, tmp_path, options, name):
    done = tpucases("run", "--device=virtual-tpu", *options, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    found, recorded = (
        {result.case: (result.verdicts, result.evidence) for result in read_results(path).results}
        for path in (tmp_path, BASELINES / f"{name}-virtual-tpu-v5e-8.json")
    )
    assert {case: found[case] for case in recorded} == recorded


def test_what_only_the_compiler_finds_in_tensorflow_scripts(tpucases):
    general_compiler(install=True)
    sound, again, large, wide = (
        answer_of(tpucases("rehearse", SCRIPTS / f"{name}.py", "--json"))
        for name in ("unet", "unet", "long_attention", "int64_graph")
    )
    assert (sound["verdict"], sound["evidence"], sound["not_checked"]) == ("ok", "virtual-tpu", None)
    assert all(0 < one["memory"]["needed_bytes"] < one["memory"]["limit_bytes"] for one in sound["programs"])
    assert {one["cached"] for one in again["programs"]} == {True}
    assert ("hbm_out_of_memory", 14) in lines(large["findings"])
    assert (places(wide), wide["findings"][0]["line"]) == ([("unsupported_dtype", "dot", "hops")], 12)


def test_a_jax_with_no_libtpu_borrows_its_own_releases(tpucases):
    python = JAX.releases.python(None, DEFAULT_JAX)
    JAX.compiler(python)
    sound = answer_of(tpucases("rehearse", SCRIPTS / "on_jax/sharded_kernel.py", "--python", python, "--json"))
    model = answer_of(tpucases("check", f"{SCRIPTS}/on_jax/models.py:classifier", "--json"))
    assert (sound["verdict"], model["verdict"]) == ("ok", "ok")
    for script in sorted(SCRIPTS.glob("on_jax/faulty_*.py")):
        answer = answer_of(tpucases("rehearse", script, "--python", python, "--json"))
        assert lines(answer["findings"]) == marked(script, "fault", "compiler", "too large")


def test_the_table_of_ops_is_tensorflow_tpus():
    script = Path(__file__).parents[2] / "scripts" / "tpu_kernels.py"
    assert subprocess.run([sys.executable, script, "--check"]).returncode == 0


def test_cases_of_the_host_hold_under_tensorflow_tpu(tpucases):
    done = tpucases("run", "missing_bn_variable", "tpu_no_opkernel", "--python", build_compiler(TPU_KERNELS).python)
    assert "2 of 2 cases proven" in done.stdout


def test_the_compiler_knows_each_chip_serves_several_at_once_and_remembers(tmp_path, monkeypatch):
    monkeypatch.setattr("tpucases.environments.compilers.cache_folder", lambda: tmp_path)

    def answer(chip, shape="65536x524288", cores=8):
        request = CompileRequest(*topology(chip, cores), partitions=cores, form="mlir")
        return compile_program(compiler.address, request, doubling(shape))

    with WarmCompiler(general_compiler(install=True)) as compiler, ThreadPoolExecutor(2) as threads:
        measured = [chip for chip in CHIPS if chip.startswith("v")]  # the others' figures are JAX's, not the compiler's
        for chip, refusal in zip(measured, threads.map(answer, measured), strict=True):
            assert f"available HBM ({MEMORY_GIB[chip]}G)" in refusal.error
        first = answer("v5e", "1024x1024")
        assert (first.sizes["argument"], first.cached) == (4 * 2**20, False)
    with WarmCompiler(general_compiler(install=True)) as compiler:
        assert answer("v5e", "1024x1024").cached
        assert not answer("v5e", "1024x1024", cores=4).cached
        for entry in (tmp_path / "programs").iterdir():
            entry.write_text("{")
        assert answer("v5e", "1024x1024").sizes == first.sizes
