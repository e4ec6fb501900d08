"""A deadline ends a check that hangs, and no other."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tpucases.catalog import read_case

WORK = "import os, time\nos.sched_setaffinity(0, [{core}])\nrig.deadline({limit})\nstart = time.thread_time()\n"


@pytest.fixture
def busy_core():
    """One core, with eight processes that want all of it. Each has a session of its own, as a check has."""
    core, loop = max(os.sched_getaffinity(0)), "import time\nend = time.time() + 60\nwhile time.time() < end: pass"
    busy = [subprocess.Popen([sys.executable, "-c", loop], start_new_session=True) for _ in range(8)]
    for process in busy:
        os.sched_setaffinity(process.pid, [core])
    yield core
    for process in busy:
        process.kill()
        process.wait()


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="this host does not count waiting for a CPU")
def test_waiting_for_a_cpu_is_no_hang_but_a_sleep_and_an_endless_loop_are(check, runner, busy_core):
    starved = check(WORK.format(core=busy_core, limit=1.5) + "while time.thread_time() < start + 0.4: pass", "fixed")
    assert starved.verdict == "works"
    for endless in ("time.sleep(600)", "while True: pass"):
        assert check(WORK.format(core=busy_core, limit=0.1) + endless).observation.ending == "hang"


@pytest.mark.parametrize(("seconds", "verdict"), [("inf", "works"), ("1e300", "works"), ("nan", "error")])
def test_any_deadline_is_survived(check, seconds, verdict):
    outcome = check(f"import numpy, time; rig.deadline(numpy.float64({seconds!r})); time.sleep(0.05)", "fixed")
    assert outcome.verdict == verdict
    assert "supervising" not in outcome.seen


def test_an_import_that_hangs_has_a_deadline(tpucases, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/tensorflow.py").write_text("import time; print('loading a library'); time.sleep(600)")
    done = tpucases("run", "--device=cpu", env={"PYTHONPATH": "site", "TPUCASES_IMPORT_TIMEOUT": "1"})
    assert done.returncode == 2
    assert "importing TensorFlow did not finish in 1 s" in done.stderr


def test_checks_run_side_by_side_and_the_end_of_one_spares_the_other(runner, write_case, tmp_path):
    def meets(mine, other):
        wait = f"while not os.path.exists('{tmp_path / other}'): time.sleep(0.01)"
        return f"import os, time\nopen('{tmp_path / mine}', 'w')\n{wait}\n"

    path = write_case(broken=meets("a", "b") + "os.abort()", fixed=meets("b", "a") + "time.sleep(1)")
    with ThreadPoolExecutor() as pool:
        broken, fixed = pool.map(runner.run, [read_case(path, "other")] * 2, ["broken", "fixed"])
    assert (broken.observation.signal, fixed.verdict) == ("SIGABRT", "works")


def test_a_replicas_iterator_has_no_autotuning_thread_to_wait_for(check):
    body = """
        import tensorflow as tf
        strategy = rig.strategy(replicas=8)
        batches = strategy.experimental_distribute_dataset(tf.data.Dataset.range(99).repeat().batch(8))
        from tensorflow.python.data.ops import multi_device_iterator_ops as ops
        made, real = [], ops._create_device_dataset
        ops._create_device_dataset = lambda *given: made.append(real(*given)) or made[-1]
        assert [int(x[0]) for x in next(iter(batches)).values] == list(range(8))
        assert [dataset.options().autotune.enabled for dataset in made] == [False] * 8
    """
    outcome = check(body, "fixed")
    assert outcome.verdict == "works", outcome.seen
