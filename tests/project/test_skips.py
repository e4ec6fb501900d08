"""CI's rule that every skip is declared, and that it never asks for the compiler."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tpucases.base.errors import TpucasesError
from tpucases.environments.compilers import COMPILER, build_compiler

TESTS = Path(__file__).parents[1]


def run_pytest(folder, *arguments, **env):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, env={**os.environ, **env}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("code", "options", "status"),
    [
        ("def test_a(): pytest.skip('no chip')", [], 0),
        ("def test_a(): pytest.xfail('known')", [], 0),
        ("def test_a(): pytest.skip('no chip, or so')", [], 1),
        ("def test_a(): pytest.skip('no browser')", ["-n1"], 1),
        ("pytest.importorskip('absent')", [], 1),
    ],
)
def test_only_a_declared_reason_may_skip(tmp_path, code, options, status):
    (tmp_path / "test_one.py").write_text(f"import pytest\n{code}")
    (tmp_path / "test_other.py").write_text("def test_b(): assert True")
    (tmp_path / "declared").write_text("# no browser\nno chip\n")
    done = run_pytest(tmp_path, "-p", "skips", "--allow-skips=declared", *options, PYTHONPATH=str(TESTS))
    assert (done.returncode, "does not declare" in done.stdout) == (status, bool(status)), done.stdout


def test_the_compilers_tests_cannot_pass_where_its_absence_is_declared():
    done = run_pytest(
        TESTS.parent, "-m", "compiler", f"--allow-skips={os.devnull}", TESTS / "virtual_tpu/test_compiler.py"
    )
    assert (done.returncode, " passed" in done.stdout) == (1, False), done.stdout


def test_a_test_without_the_marker_cannot_install_the_compiler(monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(TpucasesError, match="TPUCASES_NO_COMPILER says that there is none"):
        build_compiler(COMPILER)
