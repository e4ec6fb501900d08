"""Each verdict comes out of a real process."""

import pytest

from tpucases.catalog import by_id
from tpucases.catalog.reader import read_case

WAIT = "import time\nrig.deadline(0.3)\ntime.sleep(600)"
HANG = 'SYMPTOM = "hang"\nMATCH = "in broken"'
CRASH = 'SYMPTOM = "crash"\nSIGNAL = "SIGABRT"\nMATCH = "last words"'
WARNING = 'SYMPTOM = "warning"\nMATCH = "careful"'
MEMORY = 'SYMPTOM = "memory"\nMEMORY_LIMIT_MB = 100'
WRONG = 'SYMPTOM = "wrong-value"\nMATCH = "expected"'


@pytest.mark.parametrize(
    ("body", "ending", "broken", "fixed"),
    [
        ("1 / 0", "exception", "reproduced", "fails"),
        ("pass", "returned", "not-reproduced", "works"),
        ("raise KeyError('division')", "exception", "different-failure", "fails"),
        ("raise ZeroDivisionError('other words')", "exception", "different-failure", "fails"),
        ("import ctypes; ctypes.string_at(0)", "crash", "different-failure", "fails"),
        ("import sys; sys.exit(0)", "exit", "different-failure", "fails"),
        ("import os; os._exit(0)", "exit", "different-failure", "fails"),
        (WAIT, "hang", "different-failure", "fails"),
        ("rig.compare(1, 2)", "returned", "different-failure", "fails"),
        ("import tensorflow as tf; tf.constant(1) + 1; rig.start_worker()", "error", "error", "error"),
    ],
)
def test_each_ending_has_its_verdict(check, body, ending, broken, fixed):
    for which, verdict in [("broken", broken), ("fixed", fixed)]:
        outcome = check(body, which)
        assert (outcome.observation.ending, outcome.verdict) == (ending, verdict)


@pytest.mark.parametrize(
    ("constants", "body", "verdict", "seen"),
    [
        (HANG, WAIT, "reproduced", "Hung"),
        (HANG.replace("in broken", "elsewhere"), WAIT, "different-failure", "Hung"),
        (CRASH, "import os; print('last words'); os.abort()", "reproduced", "SIGABRT: last words"),
        (CRASH, "import os; os.abort()", "different-failure", "SIGABRT"),
        (CRASH, "import os; print('last words'); os.kill(os.getpid(), 11)", "different-failure", "SIGSEGV"),
        (WARNING, "import warnings; warnings.warn('careful')", "reproduced", "careful"),
        (WARNING, "print('all quiet')", "not-reproduced", ""),
        (MEMORY, "b'x' * 200_000_000", "reproduced", "past the limit of 100 MB"),
        (MEMORY, "b'x' * 20_000_000", "not-reproduced", ""),
        (WRONG, "rig.compare(0.5, 0.25)", "reproduced", "expected 0.25, got 0.5"),
        (WRONG, "rig.compare(float('nan'), float('nan'))", "reproduced", "got nan"),
        (WRONG, "rig.compare([1, 1], 1)", "reproduced", "got [1, 1]"),
        (WRONG, "rig.compare(0.5, 0.5)", "not-reproduced", ""),
        (WRONG, "rig.compare(0.5, 0.25); 1 / 0", "different-failure", "ZeroDivisionError"),
    ],
)
def test_declared_symptoms(check, constants, body, verdict, seen):
    outcome = check(body, constants=constants)
    assert outcome.verdict == verdict
    assert seen in outcome.seen if seen else outcome.seen == ""


@pytest.mark.parametrize(
    ("definition", "verdict"),
    [
        ("@(lambda function: lambda rig: None)\ndef fixed(rig): 1 / 0", "error"),
        ("def fixed(rig): 1 / 0\nfixed = lambda rig: None", "error"),
        ("def fixed(rig): return (1 / 0 for _ in 'x')", "error"),
        ("def fixed(rig): return job()\nasync def job(): 1 / 0", "error"),
        ("@(lambda function: lambda rig: function(rig))\ndef fixed(rig): pass", "works"),
    ],
)
def test_a_check_whose_work_never_ran_is_an_error(runner, tmp_path, definition, verdict):
    (tmp_path / "job.py").write_text(definition)
    outcome = runner.run(read_case(tmp_path / "job.py", "other"), "fixed")
    assert outcome.verdict == verdict
    assert outcome.seen.startswith(f"<cases>/job.py:{1 + definition.count('@')}: ") == (verdict == "error")


def test_a_fix_that_still_shows_the_symptom_fails(check):
    assert check("print('careful')", "fixed", WARNING).verdict == "fails"


def test_match_spans_lines_and_a_subclass_counts(check):
    constants = 'RAISES = ["ArithmeticError"]\nMATCH = "first.*second"'
    assert check(r"raise OverflowError('first\nsecond')", constants=constants).verdict == "reproduced"


def test_a_failure_while_the_file_loads_is_not_the_declared_one(check):
    assert check("pass", constants="1 / 0").verdict == "different-failure"


@pytest.mark.parametrize(
    ("need", "reason"),
    [("tpu", "--device=tpu"), ("no-such-package", "not installed"), ("numpy<1", "numpy<1, not")],
)
def test_a_missing_need_skips_with_its_reason(check, need, reason):
    outcome = check("1 / 0", constants=f"NEEDS = [{need!r}]")
    assert outcome.verdict == "skipped"
    assert reason in outcome.seen


def test_a_met_need_does_not_skip(check):
    assert check("1 / 0", constants='NEEDS = ["numpy>=1"]').verdict == "reproduced"


def test_the_deadline_holds_inside_tensorflow_and_the_stacks_are_kept(check):
    outcome = check("import tensorflow as tf\ntf.queue.FIFOQueue(1, tf.int32).dequeue()", constants="TIMEOUT = 4")
    assert outcome.observation.ending == "hang"
    assert "in broken" in outcome.observation.traceback


def test_variables_that_are_read_at_import_take_effect(check):
    body = "import tensorflow as tf; assert tf.keras.Model.__module__.startswith('tf_keras')"
    assert check(body, "fixed", 'ENV = {"TF_USE_LEGACY_KERAS": "1"}').verdict == "works"
    assert check(body, "fixed").verdict == "fails"


def test_what_is_quoted_names_no_folder_of_this_machine(runner, write_case, tmp_path):
    path = write_case(broken="import tensorflow as tf; raise OSError(f'{rig.tmp} {__file__} {tf.__file__}')")
    observation = runner.run(read_case(path, "other"), "broken").observation
    assert observation.message == "<scratch> <cases>/sample.py <python>/tensorflow/__init__.py"
    assert str(tmp_path) not in observation.traceback


def test_memory_that_a_check_has_freed_is_no_growth(runner):
    """Its 75 images pass through one at a time. With what the allocator keeps, they took from 76 to 156 MB."""
    outcomes = [runner.run(by_id("host_out_of_memory"), "fixed") for _ in range(3)]
    assert max(one.observation.memory_growth_mb for one in outcomes) < 75
