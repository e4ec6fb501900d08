"""A recorded row holds for as long as its case's code and symptom do."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tpucases import catalog
from tpucases.base.files import PACKAGE
from tpucases.explanation import fixes
from tpucases.frameworks import JAX
from tpucases.records import Environment, Result, Results
from tpucases.records.baselines import Baseline
from tpucases.report.matrix import write_matrix
from tpucases.running.grading import baseline_in_words, grade


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("a cause.", "another cause.", True),
        ("example.org/report", "example.org/other", True),
        ("MATCH =", "WORDINGS = ['new words']\nRELATED = ['context_id']\nMATCH =", True),
        ("    1 / 0", '    """Prose."""\n    (1 /\n        0)  # a comment', True),
        ('"division"', "'division'", True),
        ("\n", "\r\n", True),
        ("1 / 0", "2 / 0", False),
        ("1 / 0", "1 // 0", False),
        ("1 / 1 == 1", "1 / 1 == True", False),
        ('"division"', '"by zero"', False),
        ("ZeroDivisionError", "ArithmeticError", False),
        ("MATCH =", "ENV = {'A': '1'}\nMATCH =", False),
    ],
)
def test_the_digest_is_of_code_and_symptom_alone(write_case, old, new, same):
    path = write_case()
    before = catalog.digest_of(catalog.read_case(path, "other"))
    assert old in path.read_text()
    path.write_bytes(path.read_text().replace(old, new).encode())
    assert (catalog.digest_of(catalog.read_case(path, "other")) == before) == same


def test_a_file_that_the_case_imports_counts(write_case):
    path, digests = write_case(constants="import _helper"), set()
    for text in ("SIZE = 1", "SIZE = 1  # one", "SIZE = 2"):
        path.with_name("_helper.py").write_text(text)
        digests.add(catalog.digest_of(catalog.read_case(path, "other")))
    assert len(digests) == 2


@pytest.mark.slow
def test_another_python_gives_the_same_digests():
    python = JAX.releases.python(None, JAX.releases.default)  # 3.12, whose syntax trees have more fields
    code = """
import json, sys, types
sys.path.append(sys.argv[1])
sys.modules["tpucases.catalog"] = package = types.ModuleType("catalog")  # its __init__ needs packages that are absent
package.__path__ = [sys.argv[1] + "/tpucases/catalog"]
from tpucases.catalog.digest import digest_of
print(*(digest_of(types.SimpleNamespace(source=source, imported={})) for source in json.load(sys.stdin)))
"""
    cases = catalog.load()
    sources = json.dumps([case.source for case in cases])
    done = subprocess.run([python, "-Bc", code, PACKAGE.parent], input=sources, capture_output=True, text=True)
    assert done.stdout.split() == list(map(catalog.digest_of, cases)), done.stderr


def run_of(device, date, **digests):
    rows = [Result(case, "reproduced", "works", device, date=date, digest=digest) for case, digest in digests.items()]
    return Results(1, Environment("2.22.0", "3.16.0", "3.11.7", device), rows, date="1999-01-01")


def test_a_row_is_recorded_changed_since_or_never_run(write_case, tmp_path, visit):
    cases = [catalog.read_case(write_case(name), "other") for name in ("kept", "edited", "added")]
    now = catalog.digest_of(cases[0])
    old = run_of("tpu-compiler", "2026-01-02", kept=now, edited="other")
    write_matrix(tmp_path, [old, run_of("cpu", "2026-03-04", kept=now, edited=now, added=now)], cases)
    text = (tmp_path / "report.md").read_text()
    assert "| tpu-compiler | 1 of 1 | 1 | 0 |  | 2026-01-02 |" in text
    for row in ("added | never run |", "edited | changed since 2026-01-02 |", "the fix works (2026-01-02) |"):
        assert row in text.partition("## TensorFlow on tpu-compiler")[2]
    page = visit(tmp_path)
    cells = page.locator("tbody td:last-child")
    expect(cells).to_have_text(["never run", "changed since", "▲ fails here; the fix works"])
    expect(page.locator("thead th").last).to_contain_text("1 of 1 proven, 2026-01-02")
    cells.nth(1).click()
    expect(page.locator("#cell-result")).to_contain_text("Recorded on 2026-01-02")
    assert [len(fixes.recorded(case, [old])) for case in cases] == [1, 0, 0]


def test_an_edit_excuses_no_change_of_verdict_and_is_named(tmp_path):
    recorded = run_of("cpu", "", edited="old", undigested="")
    baseline = Baseline(tmp_path, recorded.by_case(), recorded.environment)
    assert grade("edited", "broken", "not-reproduced", "", baseline).status == "failed"
    assert baseline_in_words(run_of("cpu", "", edited="new", undigested="new"), baseline).endswith(
        "recorded there: edited)"
    )
