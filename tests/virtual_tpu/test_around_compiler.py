"""The code around the TPU compiler, with fake_compilers.py in its place. Nothing here is a TPU's answer."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from fake_compilers import ABORT, TOO_LARGE, doubling, fake_compiler

import tpucases as package
from tpucases.catalog import read_case
from tpucases.environments.compilers import WarmCompiler
from tpucases.frameworks import JAX, Framework
from tpucases.in_env.process.messages import CompileRequest
from tpucases.in_env.virtual_tpu.compiler.server import compile_program
from tpucases.machine import choose_target
from tpucases.records import baselines
from tpucases.running.runner import Runner
from tpucases.running.suite import gather

SCRIPTS = Path(__file__).parents[1] / "rehearsals"
MODELS = Path(__file__).parents[1] / "sample_models.py"


def ask(compiler, act, timeout=60):
    return compile_program(compiler.address, CompileRequest("v5e:2x4", {}, options="AA=="), act.encode(), timeout)


def test_the_compilers_process_outlives_a_refusal_an_abort_a_kill_and_a_hang(tmp_path, monkeypatch):
    monkeypatch.setenv("TPUCASES_CACHE", str(tmp_path))
    with WarmCompiler(fake_compiler(sys.executable, "scripted")) as compiler:
        worker = ask(compiler, "accept").sizes["argument"]
        refused = ask(compiler, "refuse")
        assert (refused.error, refused.code, refused.sizes) == (TOO_LARGE, 8, {})
        again = ask(compiler, "accept")
        assert (again.sizes["argument"], again.cached) == (worker, False)
        aborted = ask(compiler, "abort")
        assert (aborted.signal, ABORT in aborted.log) == (signal.SIGABRT, True)
        assert "may have run out of memory" in ask(compiler, "die").trouble
        with pytest.raises(TimeoutError):
            ask(compiler, "hang", timeout=0.5)
        assert ask(compiler, "accept").sizes["argument"] != worker
    assert list(tmp_path.iterdir()) == []


def test_a_compiler_that_does_not_start_is_no_fault_of_the_program():
    with WarmCompiler(fake_compiler(sys.executable, "scripted", "not-start")) as compiler:
        answer = ask(compiler, "accept")
    assert (answer.trouble, answer.signal) == ("The TPU compiler did not start. scripted not to start", 0)


@pytest.fixture(scope="module")
def jax():
    return JAX.releases.python(None, JAX.releases.default)


@pytest.fixture
def use(jax, undeclared, monkeypatch, tmp_path):
    """Put a stand-in behind the one door to the compiler. Afterwards, no cache may hold anything."""
    monkeypatch.setenv("TPUCASES_CACHE", str(tmp_path / "cache"))

    def put(*arguments, installed=True):
        monkeypatch.setattr(Framework, "compiler", lambda *_: fake_compiler(jax, *arguments))
        monkeypatch.setattr(Framework, "installed_compiler", Framework.compiler if installed else lambda *_: None)

    yield put
    assert list(tmp_path.glob("cache/programs/*")) == list(tmp_path.glob("cache/checks/*")) == []


@pytest.mark.slow
def test_a_real_program_is_weighed_and_a_wrong_one_refused(jax):
    request = CompileRequest("v5e:2x4", {}, form="mlir")
    with WarmCompiler(fake_compiler(jax, "cpu")) as compiler:
        answer = compile_program(compiler.address, request, doubling("1024x1024"))
        wrong = compile_program(compiler.address, request, b"no program")
    assert (answer.sizes["argument"], answer.sizes["output"], answer.flops) == (2**22, 2**22, 2**20)
    assert wrong.error and not wrong.sizes


@pytest.mark.slow
@pytest.mark.parametrize(("script", "installed"), [("unet.py", True), ("on_jax/pmap_regression.py", False)])
def test_a_scripts_real_programs_go_through_the_compilers_process(use, jax, script, installed):
    use("cpu", installed=installed)
    said = []
    python = jax if "jax" in script else None
    answer = package.rehearse(SCRIPTS / script, python=python, progress=said.append)
    assert (answer.verdict, answer.not_checked) == ("ok", None), answer
    assert all(one.compiles and one.executed for one in answer.programs)
    assert all(one.memory.needed_bytes > one.memory.floor_bytes > 0 for one in answer.programs)
    assert any(line.startswith("Tracing") for line in said) != installed


@pytest.mark.slow
def test_a_models_real_programs_go_through_the_compilers_process(use, jax, tmp_path):
    use("cpu")
    save = "import sys, sample_models; sample_models.classifier().save(sys.argv[1])"
    subprocess.run([sys.executable, "-Bc", save, tmp_path / "model.keras"], cwd=MODELS.parent, check=True)
    answer = package.check(tmp_path / "model.keras", batch_size=4096, bfloat16=True)
    assert (answer.verdict, answer.bfloat16.verdict, answer.steps) == ("ok", "ok", ["train", "validation"]), answer
    assert answer.memory.needed_bytes > answer.memory.floor_bytes > 4096 * 4
    assert package.check(f"{SCRIPTS}/on_jax/models.py:classifier", python=jax).verdict == "ok"


@pytest.mark.slow
def test_the_search_for_a_batch_runs_the_factory_once(use, tmp_path):
    use("cpu")
    (tmp_path / "flat.py").write_text(
        "import keras\ndef model():\n    print('made')\n"
        "    return keras.Sequential([keras.Input([2**16]), keras.layers.Dense(8)])"
    )
    said = []
    search = package.check(f"{tmp_path}/flat.py:model", max_batch=True, progress=said.append).max_batch
    assert search.fits < search.too_large <= 1.07 * search.fits and search.needed_bytes <= 15.75 * 2**30
    assert said.count("| made") == 1


ACTS = [("refuse", "fails", "hbm_out_of_memory"), ("abort", "fails", "compiler_abort"), ("hang", "unknown", None)]
ONE_STEP = """import tensorflow as tf
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
@tf.function
def step(x):
    return strategy.run(tf.square, [x])
step(tf.ones([4]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("act", "verdict", "case"), ACTS)
def test_what_the_compiler_does_reaches_a_rehearsal_and_a_check(use, tmp_path, act, verdict, case):
    use("scripted", act)
    (tmp_path / "train.py").write_text(ONE_STEP)
    said, timeout = [], 40 if act == "hang" else 600
    rehearsed = package.rehearse(tmp_path / "train.py", timeout=timeout, progress=said.append)
    checked = package.check(f"{MODELS}:classifier", timeout=timeout, progress=said.append)
    for answer in (rehearsed, checked):
        assert (answer.verdict, [one.case for one in answer.findings]) == (verdict, [case] if case else []), answer
        assert case or "did not finish in 40 s" in answer.reason
    assert sum(line.startswith("Compiling") for line in said) == 2


@pytest.mark.slow
def test_a_refusal_reaches_a_jax_script(use, jax, tmp_path):
    use("scripted", "refuse")
    (tmp_path / "train.py").write_text("import jax, numpy\njax.jit(lambda x: 2 * x)(numpy.ones(4))")
    answer = package.rehearse(tmp_path / "train.py", python=jax)
    assert [(one.case, one.line) for one in answer.findings] == [("jax_hbm_out_of_memory", 2)]
    assert answer.programs[0].memory.needed_bytes == 31.5 * 2**30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worker", "seen"),
    [
        (["cpu"], ""),
        (["scripted", "refuse"], "ResourceExhaustedError: RESOURCE_EXHAUSTED: Ran out of memory"),
        (["scripted", "abort"], "Crashed with SIGABRT"),
    ],
)
def test_a_case_meets_the_compiler_and_no_baseline_takes_a_fakes_word(use, jax, write_case, tmp_path, worker, seen):
    use("cpu")
    body = """
        import tensorflow as tf
        total = rig.run(lambda x: tf.distribute.get_replica_context().all_reduce("SUM", x), tf.ones([2]))
        rig.compare(total, [8, 8])
    """
    case = read_case(write_case(fixed=body), "other")
    with Runner(sys.executable, choose_target("virtual-tpu")) as runner:
        runner._compiler.close()  # the control must pass first
        runner._compiler = WarmCompiler(fake_compiler(jax, *worker))
        outcome = runner.run(case, "fixed")
    assert (outcome.verdict, outcome.seen[: len(seen)]) == ("fails" if seen else "works", seen), outcome
    assert outcome.observation.evidence == "tpu-trace"
    assert baselines.matching(baselines.BASELINES, runner.environment) is None
    with pytest.raises(package.TpucasesError, match="a fake compiler answered"):
        baselines.accept(gather([case], runner.environment, {(case.id, "fixed"): outcome}), tmp_path / "baselines")


# JAX's cases compile in their own process. Here the CPU's compiler answers in libtpu's place.
IN_PROCESS = """
import jax, numpy
from in_env.process.messages import VirtualSlice
from in_env.virtual_tpu.jax.backend import VirtualTpu
from in_env.virtual_tpu.jax.launch import JaxProgram
from in_env.virtual_tpu.launch import Listener

heard, refusal = [], RuntimeError("scripted")

def for_tpu(program):
    if program.traced.in_avals[0].shape == (5,):
        raise refusal
    return program.compilation.load(program.lowering)

class Hearing(Listener):
    def accepted(self, program):
        heard.append(program.compiled.sizes["output"])

    def launching(self, program, call):
        heard.append(program.executions)

JaxProgram.for_tpu = for_tpu
VirtualTpu(VirtualSlice(1, "v5e:2x4", {}, ""), Hearing(), has_libtpu=False).install()
JaxProgram.has_compiler = property(lambda _: True, lambda *_: None)
jax.config.update("jax_platforms", "tpu,cpu")
step = jax.jit(lambda x: 2 * x)
assert [step(numpy.full(4, n, "float32")).tolist()[0] for n in range(3)] == [0, 2, 4]
assert heard == [16, 0, 1, 2], heard
try:
    step(numpy.ones(5, "float32"))
except RuntimeError as error:
    print(error is refusal)
"""


@pytest.mark.slow
def test_in_its_own_process_a_jax_program_is_judged_once_launched_each_time_and_refused_with_the_real_error(jax):
    folder = Path(package.__file__).parent
    code = f"import sys; sys.path.append({str(folder)!r})\n{IN_PROCESS}"
    done = subprocess.run([jax, "-Bc", code], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
