"""A case's fix as code to paste."""

import re
import subprocess
import sys

from tpucases import catalog

CASE = '''"""Title

Cause: c.

Fix: f.
"""

import json
import math

SOURCES = ["https://example.org"]
RAISES = ["ValueError"]
MATCH = "domain"
SIDE = 3  # métres


def only_for_broken():
    return json.loads("-1")


def root(area, bench):
    bench.deadline(5)
    assert bench.tmp.is_dir()
    return math.sqrt(area)


def broken(bench):
    bench.compare(root(only_for_broken(), bench), SIDE)


def fixed(bench):
    bench.compare(root(SIDE**2, bench), SIDE)
    seen = "é"; bench.compare(seen, "é")
'''


def test_the_code_runs_alone_and_holds_only_what_the_fix_uses(tmp_path):
    (tmp_path / "sample.py").write_text(CASE, encoding="utf-8")
    pasteable = catalog.pasteable(catalog.load(tmp_path)[0])
    assert not re.search("bench|json|SOURCES|deadline|pass", pasteable.code)
    assert "SIDE = 3  # métres" in pasteable.code
    assert pasteable.change[0] == "-compare(root(only_for_broken()), SIDE)"
    exec(pasteable.code, names := {})
    assert names["seen"] == "é"


def test_every_fix_in_the_catalogue_has_no_rig_and_no_undefined_name(tmp_path):
    for case in catalog.load():
        if not case.documented_only:
            pasteable = catalog.pasteable(case)
            assert pasteable, case.id
            assert not re.search(r"\brig\b", pasteable.code), case.id
            (tmp_path / f"{case.id}.py").write_text(pasteable.code, encoding="utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821,F401", tmp_path]
    done = subprocess.run(ruff, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_keras_is_told_its_backend_before_it_is_imported_and_only_for_jax(write_case):
    for framework in ("jax", "tensorflow"):
        path = write_case(framework, fixed="assert keras", constants=f"FRAMEWORK = {framework!r}\nimport keras")
    openings = {case.id: catalog.pasteable(case).code.split("import keras")[0] for case in catalog.load(path.parent)}
    assert openings == {"jax": "import os\n\nos.environ.update({'KERAS_BACKEND': 'jax'})\n\n", "tensorflow": ""}
