"""The fixes that `explain` offers for pasting, run as they are shown.

Each runs under a guard, which gives it a scratch folder, a private network and a deadline, but never the rig.
"""

import pytest

from tpucases import catalog
from tpucases.base.files import BASELINES
from tpucases.environments.recipes import DEFAULT_JAX, DEFAULT_TENSORFLOW
from tpucases.records import NO_COMPILER, read_results

pytestmark = pytest.mark.slow

NEED_LIBTPU = {"matmul_precision"}  # it reads the program that the TPU compiler made

WATCHER = '''"""Runs a script, and fails unless it has assertions and each of them held at least once."""

import ast
import sys
import types


class Marking(ast.NodeTransformer):
    def __init__(self):
        self.lines = set()

    def visit_Assert(self, node):
        self.lines.add(node.lineno)
        return [node, ast.parse(f"__held__.add({node.lineno})").body[0]]

    def visit_Expr(self, node):
        name = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        asserts = name in ("compare", "run_python") or ".assert" in name  # `run_python` raises if its code does
        return self.visit_Assert(node) if asserts else node

    def visit_FunctionDef(self, node):
        return node if node.name == "compare" else self.generic_visit(node)


def run(path):
    marking, main = Marking(), types.ModuleType("__main__")
    with open(path, encoding="utf-8") as file:
        tree = marking.visit(ast.parse(file.read()))
    main.__file__, main.__held__, sys.modules["__main__"] = path, set(), main
    exec(compile(tree, path, "exec"), vars(main))
    assert marking.lines, "it asserts nothing"
    assert marking.lines == main.__held__, f"lines {sorted(marking.lines - main.__held__)} never ran"
'''
GUARD = '''"""A pasted fix"""

import os

import _watcher

FRAMEWORK = {framework!r}
SCRIPT = {script!r}


def fixed(rig):
    del os.environ["KERAS_BACKEND"]  # a check is given one, and a user is not
    os.environ["KERAS_HOME"] = str(rig.tmp / "keras")
    {statement}
'''
IN_THE_CHECK = "_watcher.run(SCRIPT)"
ON_THE_VIRTUAL_TPU = f"rig.devices(); {IN_THE_CHECK}"
ON_TWO_HOSTS = f"os.environ['SHARED_FOLDER'] = str(rig.tmp); rig.hosts(lambda: {IN_THE_CHECK})"


def as_a_script(cores, more_env=""):
    code = "f\"import runpy; runpy.run_path({_watcher.__file__!r})['run']({SCRIPT!r})\""
    return f"rig.python({code}, env={{'JAX_NUM_CPU_DEVICES': '{cores}', {more_env}}})"


def way_to_run(case):
    """On the CPU, with one device unless the case needs more. Only a TPU's devices and kernels need the virtual TPU."""
    if "hosts" in case.rig_calls:
        return ON_TWO_HOSTS
    if "transformers_4" in case.rig_calls:  # the fix is to install it
        return as_a_script(1, "'PYTHONPATH': rig.transformers_4")
    has_kernel = "tpu-compiler" in case.needs and "pallas" in catalog.pasteable(case).code
    if has_kernel or "any-tpu" in case.needs or case.id in NEED_LIBTPU:
        return ON_THE_VIRTUAL_TPU
    return as_a_script(8 if any(need.startswith("cores") for need in case.needs) else 1)


def jax_fixes():
    cases = [case for case in catalog.load() if case.framework == "jax" and not case.documented_only]
    return {case.id: (catalog.pasteable(case).code, way_to_run(case)) for case in cases}


@pytest.fixture
def troubles(tpucases, tmp_path):
    """Run scripts, each given by name as its code and the way to run it. Say why each that did not work did not."""

    def run(framework, scripts, *options):
        (guards := tmp_path / "guards").mkdir()
        (guards / "_watcher.py").write_text(WATCHER)
        for name, (code, statement) in scripts.items():
            (script := tmp_path / f"pasted_{name}.py").write_text(code, encoding="utf-8")
            guard = GUARD.format(framework=framework, script=str(script), statement=statement)
            (guards / f"{name}.py").write_text(guard, encoding="utf-8")
        done = tpucases("run", "--cases", guards, "--framework", framework, "--out", tmp_path / "out", *options)
        assert done.returncode in (0, 1), done.stderr
        results = read_results(tmp_path / "out").results
        assert {result.case for result in results} == set(scripts)
        return {result.case: result.fixed_seen for result in results if result.fixed != "works"}

    return run


def test_every_fix_for_jax_runs(troubles):
    found = troubles("jax", jax_fixes(), "--jax", DEFAULT_JAX, "--device=virtual-tpu", "--no-compiler")
    assert found == dict.fromkeys(NEED_LIBTPU, NO_COMPILER)


@pytest.mark.compiler
def test_the_fixes_that_need_libtpu_run(troubles):
    fixes = {name: fix for name, fix in jax_fixes().items() if name in NEED_LIBTPU}
    assert troubles("jax", fixes, "--jax", DEFAULT_JAX, "--device=virtual-tpu") == {}


def test_every_fix_for_tensorflow_that_the_cpu_proves_runs(troubles):
    """They share one import of TensorFlow, which takes longer than most of them."""
    recorded = read_results(BASELINES / f"tf-{DEFAULT_TENSORFLOW}-cpu.json").results
    proven = {result.case for result in recorded if (result.fixed, result.evidence) == ("works", "cpu")}
    fixes = {case.id: (catalog.pasteable(case).code, IN_THE_CHECK) for case in catalog.load() if case.id in proven}
    assert fixes
    assert troubles("tensorflow", fixes, "--device=cpu") == {}


def test_a_fix_that_is_wrong_or_proves_nothing_is_noticed(troubles, write_case):
    unsound = {
        "wrong": ("rig.compare([1, 2], [1, 3])", "Not equal to tolerance"),
        "unreached": ("rig.compare(1, 1)\nfor one in []:\n    rig.compare(one, 1)", "never ran"),
        "silent": ("print(1)", "asserts nothing"),
    }
    paths = [write_case(name, fixed=body) for name, (body, _) in unsound.items()]
    codes = {case.id: catalog.pasteable(case).code for case in catalog.load(paths[0].parent)}
    scripts = {name: (code, IN_THE_CHECK) for name, code in codes.items()}
    scripts["script"] = codes["unreached"], as_a_script(1)
    found = troubles("jax", scripts, "--jax", DEFAULT_JAX, "--device=cpu")
    assert "never ran" in found.pop("script")
    assert {name for name, seen in found.items() if unsound[name][1] in seen} == set(unsound), found
