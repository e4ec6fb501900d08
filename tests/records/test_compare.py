"""`tpucases compare`, and reading results files."""

import json

import msgspec
import pytest

from tpucases import TpucasesError
from tpucases.records import GUARD, LEFT_OUT, changes, read_results
from tpucases.records.error_text import same_message

ABSENT, FAILS = {"broken": "not-reproduced"}, {"fixed": "fails"}
SKIPPED = {"broken": "skipped", "fixed": "skipped"}
SEGFAULT = {"broken": "different-failure", "broken_seen": "Crashed with SIGSEGV"}
A_GUARD = {"broken": "skipped", "broken_seen": GUARD}


@pytest.mark.parametrize(
    ("old", "new", "change", "status"),
    [
        (ABSENT, {}, "failure-appeared", 1),
        (ABSENT, {"broken": "different-failure"}, "failure-appeared", 1),
        ({}, ABSENT, "failure-went-away", 0),
        ({}, FAILS, "fix-stopped-working", 1),
        (FAILS, {}, "fix-started-working", 0),
        ({}, SKIPPED, "cannot-run", 1),
        (SKIPPED, {}, "can-run", 0),
        ({}, SEGFAULT, "failure-changed", 1),
        ({"broken": "different-failure", "broken_seen": "KeyError: x"}, SEGFAULT, "failure-changed", 1),
        (SEGFAULT, {}, "message-changed", 0),
        (SKIPPED, FAILS, "runs-and-fails", 1),
        (SKIPPED, {"broken": "skipped", "fixed": "error"}, "cannot-run", 1),
        ({}, {"fixed": "skipped", "fixed_seen": LEFT_OUT}, "left-out", 1),
        (A_GUARD, {**A_GUARD, **FAILS}, "fix-stopped-working", 1),
        ({"broken_seen": "AbortedError: gone"}, {"broken_seen": "InternalError: lost"}, "message-changed", 0),
    ],
)
def test_each_change_is_named(write_results, old, new, change, status):
    files = write_results("old.json", one=old, steady={}), write_results("new.json", one=new, steady={})
    comparison = changes.compare(*map(read_results, files))
    assert [(found.case, found.change) for found in comparison.changes] == [("one", change)]
    assert comparison.worse == bool(status)


def test_text_and_markdown_say_it_in_words(tpucases, write_results):
    files = write_results("old.json", one={}), write_results("new.json", "2.22.0", one=FAILS)
    done = tpucases("compare", *files, "--json")
    assert (done.returncode, json.loads(done.stdout)["changes"][0]["change"]) == (1, "fix-stopped-working")
    assert "WORSE  one: the fix stopped working" in tpucases("compare", *files).stdout
    assert "| worse | one | the fix stopped working |" in tpucases("compare", *files, "--markdown").stdout


def test_cases_narrows_the_comparison(tpucases, write_results, write_case):
    write_case("mine")
    files = write_results("old.json", mine={}, other={}), write_results("new.json", mine={}, other=FAILS)
    done = tpucases("compare", *files, "--cases", "cases")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No changes in the 1 cases compared.")


@pytest.mark.parametrize(
    ("old", "new", "worse"),
    [
        ({"unreached": {}}, {}, True),
        ({"unreached": SKIPPED}, {}, False),
        ({}, {"added": FAILS}, True),
        ({}, {"added": {}}, False),
        ({"half": {"broken": "skipped", "broken_seen": LEFT_OUT}}, {"half": {}}, False),
        ({"guard": A_GUARD}, {"guard": A_GUARD}, False),
    ],
)
def test_a_case_that_one_side_lacks_cannot_hide_bad_news(write_results, old, new, worse):
    files = write_results("old.json", steady={}, **old), write_results("new.json", steady={}, **new)
    assert changes.compare(*map(read_results, files)).worse == worse


def test_a_run_that_stopped_early_or_skipped_everything_never_passes(write_results):
    early = msgspec.structs.replace(read_results(write_results("early.json", one=FAILS)), stopped_early=True)
    assert changes.compare(early, early).worse
    assert "stopped early" in str(changes.compare(early, early))
    skipped = read_results(write_results("skipped.json", one={**SKIPPED, "fixed_seen": "needs --device=tpu"}))
    with pytest.raises(TpucasesError, match=r"nothing to compare.*one: needs --device=tpu"):
        changes.compare(skipped, skipped)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("specified one (-8123456789012345678).", "specified one (17123456789012345678)."),
        ("ipv4:127.0.0.1:40123: refused", "ipv4:10.0.0.2:8470: refused"),
        ("cannot open /tmp/abc/model.index", "cannot open /home/me/runs/2/model.index"),
        ("object at 0x7f3a2c00", "object at 0x55d0ffee"),
        ("with these attrs: [a=1, b=2] Registered", "with these attrs: [b=2, a=1] Registered"),
        ("gave up after 1.52 s", "gave up after 30 s"),
        ("graph __inference_step_123[]", "graph __inference_step_9876[]"),
        ("graph cluster_66abb24162d8205d[] on", "graph cluster_f48cfd403723b193[] on"),
        ("Error: F1229 02:57:34.627644 18137 flags.cc:234] No", "Error: F0102 13:26:10.476620    39 flags.cc:240] No"),
        ("F0000 00:00:1735441054.627644 18137 flags.cc:234] No", "F0000 00:00:1735442770.476620 39 flags.cc:234] No"),
    ],
)
def test_ids_addresses_paths_and_timings_are_no_change(old, new):
    assert same_message(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [("expected 0.5, got 0.001", "expected 0.5, got 0.01"), ("No 'Unique' OpKernel", "No 'Where' OpKernel")],
)
def test_values_and_names_are_a_change(old, new):
    assert not same_message(old, new)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"name": "some-package"}', "not a tpucases results file"),
        (lambda text: text.replace('"format": 1', '"format": 3'), "has format 3"),
        (lambda text: text.replace("reproduced", "passed"), "not a tpucases results file"),
        (lambda text: '{"x": ' + "[" * 100_000, "not a tpucases results file"),
        (lambda text: text.replace("reproduced", "error").replace("works", "error"), "environment was broken"),
    ],
)
def test_a_bad_file_is_named(tpucases, write_results, spoil, words):
    good, bad = write_results("good.json", one={}), write_results("bad.json", one={})
    bad.write_text(spoil(bad.read_text()))
    for command in ("compare", "report"):
        done = tpucases(command, good, bad)
        assert (done.returncode, done.stdout) == (2, "")
        assert words in done.stderr
        assert str(bad) in done.stderr


def test_a_bom_and_crlf_change_nothing(write_results):
    path = write_results("results.json", one={"title": "Größe"})
    clean = read_results(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_results(path) == clean


def test_the_least_that_format_1_allows_opens_everywhere(tpucases, tmp_path):
    (tmp_path / "least.json").write_text(
        '{"format": 1, "environment": {"tensorflow": "2.22.0", "keras": "3.16.0", "python": "3.11.7", "device": "cpu"},'
        ' "results": [{"case": "context_id", "broken": "reproduced", "fixed": "works", "evidence": "loopback-worker"}]}'
    )
    assert tpucases("compare", "least.json", "least.json").returncode == 0
    assert tpucases("report", "least.json", "--out", "out").returncode == 0
    assert "1 of 1 cases proven" in (tmp_path / "out/report.md").read_text()
