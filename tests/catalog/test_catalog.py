"""Reading case files, browsing them, and the rules that the catalogue's own cases keep."""

import ast
import json
import re

import pytest

from tpucases import catalog
from tpucases.base.errors import TpucasesError
from tpucases.base.files import PACKAGE
from tpucases.catalog.digest import ABOUT, constant_name

CASES = catalog.load()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("MATCH =", "MACTH =", r":9: unknown constant MACTH\. Did you mean MATCH"),
        ('["ZeroDivisionError"]', '"ZeroDivisionError"', ":8: RAISES must be a literal"),
        ('"division"', '"divi" + "sion"', ":9: MATCH must be a literal"),
        ('"division"', '"(division"', ":9: MATCH is not a valid regular expression"),
        ('"division"', '""', ":9: MATCH is empty"),
        ("def fixed", "def mended", r":\d+: the function fixed\(rig\) is missing"),
        ("def fixed(rig)", "def fixed()", r":\d+: fixed must take one argument"),
        ("assert 1 / 1 == 1", "if rig:\n        x = yield", ":16: yield makes fixed a generator"),
        ("1 / 0", "for _ in (yield from ()): pass", ":12: yield makes broken a generator"),
        ("def fixed", "async def fixed", ":14: fixed is async"),
        ("def broken", "def brokn", r":11: the function broken\(rig\) is missing"),
        ("def broken(rig):\n", "broken = lambda rig:", r":11: the function broken\(rig\) is missing"),
        (
            "MATCH =",
            "NEEDS = ['tpu-compilr']\nMATCH =",
            ":9: .*Did you mean 'tpu-compiler'",
        ),
        ("MATCH =", "NEEDS = ['TPU']\nMATCH =", "Did you mean 'tpu'"),
        ("MATCH =", "NEEDS = ['tensorflow-adons>=0.9']\nMATCH =", "Did you mean 'tensorflow-addons'"),
        ("MATCH =", "WORDINGS = ['(?#hint, comon)x']\nMATCH =", r":9: .*Did you mean \(\?#common\)"),
        ("MATCH =", "WORDINGS = ['(#hint)x']\nMATCH =", r"Did you mean \(\?#hint\)"),
        ("Cause:", "Because:", ":1: the docstring needs a paragraph that starts with 'Cause:'"),
        ("1 / 0", "1 /", ":12: not valid Python"),
        pytest.param("1 / 0", "(" * 5000, "not valid Python", id="nested"),
        pytest.param("1 / 0", "1 / 0 #" + "x" * 1_000_000, "at most 1 MB", id="huge"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(write_case, old, new, complaint):
    path = write_case()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(TpucasesError, match=complaint) as caught:
        catalog.load(path.parent)
    assert str(caught.value).startswith(str(path))


def test_what_only_looks_like_a_slip_is_accepted(write_case):
    needs = ["keras", "networkx", "tensorflow-hub", "tensorflow-text", "keras-cv", "libtpu", "gputil", "linx>=0"]
    constants = f"NEEDS = {needs}\nWORDINGS = ['(?#as logged in 2019)x']"
    (case,) = catalog.load(write_case(constants=constants, fixed="def rows(): yield 1\nlist(rows())").parent)
    assert case.needs == tuple(needs)


@pytest.mark.parametrize(
    ("definitions", "body", "calls"),
    [
        ("def job(n, tools): tools.compile(abs)", "job(1, rig)", {"compile"}),
        ("def job(tools=None): tools.run(abs)", "job(tools=rig)", {"run"}),
        ("", "other = rig; other.run(abs)", {"run"}),
        ("class Job:\n def __init__(self, r): self.t = r\n def go(self): self.t.run(abs)", "Job(rig).go()", {"run"}),
        ("from _helper import job", "job(rig)", {"compile", "keras2"}),
        ("import functools", "functools.partial(print, rig)", {"strategy"}),
        ("def job(tools, model): model.compile(); tools.tmp", "job(rig, None)", {"tmp"}),
    ],
)
def test_the_rig_is_followed_under_any_name(write_case, definitions, body, calls):
    path = write_case(constants=definitions, fixed=body)
    path.with_name("_helper.py").write_text("import _deeper\ndef job(a): _deeper.go(a); a.keras2")
    path.with_name("_deeper.py").write_text("def go(b): b.compile(abs)")
    path.write_text(path.read_text().replace("rig", "bench"))
    assert catalog.load(path.parent)[0].rig_calls == calls


def test_a_file_from_windows_reads_and_runs_the_same(write_case, runner):
    path = write_case()
    clean = catalog.load(path.parent)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert catalog.load(path.parent) == clean
    assert runner.run(catalog.load(path.parent)[0], "broken").verdict == "reproduced"


def test_reading_runs_nothing(write_case, tmp_path):
    path = write_case(constants=f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert [case.id for case in catalog.load(path.parent)] == ["sample"]
    assert not (tmp_path / "ran").exists()


def test_an_empty_folder_and_an_unknown_id_get_one_message(tpucases, tmp_path):
    for arguments, words in [(["--cases", tmp_path], "holds no case files"), (["contxt_id"], "Nearest: context_id")]:
        done = tpucases("run", *arguments)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert words in done.stderr


def test_list_by_family_and_by_word(tpucases):
    def listed(*words):
        return {case["id"] for case in json.loads(tpucases("list", "--json", *words).stdout)}

    assert listed() == {case.id for case in CASES}
    assert listed("model") == listed("--family", "model") == {case.id for case in CASES if case.family == "model"}
    assert {"fake_param", "fake_param_addons_crf"} <= listed("fakeparam") < listed() - {"context_id"}


def test_list_takes_no_version(tpucases):
    done = tpucases("list", "--jax", "0.12.1")
    assert (done.returncode, "--framework jax" in done.stderr) == (2, True)


def test_show_has_the_cause_the_diff_and_related_cases(tpucases):
    shown = tpucases("show", "fake_param").stdout
    assert "Cause:" in shown
    assert re.search(r"^ +\+.*with_where", shown, re.MULTILINE)
    assert "fake_param_addons_crf:" in shown


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_a_catalogue_case_keeps_the_rules(case):
    tree = ast.parse(case.source, feature_version=(3, 7))
    assert set(case.related) <= {other.id for other in CASES} - {case.id}
    assert case.sources
    assert all(source.startswith("https://") for source in case.sources)
    # A bare `raise` passes on what TensorFlow raised.
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.Raise) and node.exc]
    assert not re.search(
        r"(?<!tf\.)\bprint\(|\bmock\b|warnings\.warn\(|os\.abort", "".join(map(ast.unparse, tree.body[1:]))
    )
    if not case.documented_only:
        assert any(line[0] in "+-" for line in case.diff)


def test_the_catalogues_cases_have_their_checks_before_their_wordings():
    for case in catalog.runnable(CASES):
        describes = [constant_name(node) in ABOUT for node in ast.parse(case.source).body]
        assert describes == sorted(describes), f"In {case.path}, these go last: {', '.join(sorted(ABOUT))}"


def test_child_code_is_python_3_7_and_imports_nothing_from_above():
    for path in (PACKAGE / "in_env").rglob("*.py"):
        depth = len(path.relative_to(PACKAGE / "in_env").parts)
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 7))):
            if isinstance(node, ast.ImportFrom):
                assert node.level <= depth, path
                assert not (node.module or "").startswith("tpucases"), path
