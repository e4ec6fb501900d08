"""A check affects no other, leaves nothing behind, and opens no port to the network."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tpucases.base.files import PACKAGE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the isolation is Linux's")


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_global_state_does_not_reach_the_next_check(check):
    spoil = """
        import os, tensorflow as tf
        tf.compat.v1.disable_eager_execution()
        tf.constant = None
        os.environ["SPOILT"] = "1"
        open("litter", "w").close()
    """
    inspect = """
        import os, tensorflow as tf
        assert tf.executing_eagerly() and tf.constant(1) == 1
        assert "SPOILT" not in os.environ and not os.path.exists("litter")
    """
    assert [check(body, "fixed").verdict for body in (spoil, inspect)] == ["works", "works"]


def test_forks_draw_different_random_numbers(check):
    assert len({check("import numpy; print(numpy.random.rand())").observation.output for _ in range(2)}) == 2


def test_endless_output_meets_the_deadline_and_only_its_tail_is_kept(check):
    observation = check("rig.deadline(0.5)\nwhile True: print('x' * 9999)").observation
    assert observation.ending == "hang"
    assert 10_000 < len(observation.output) <= 32_000


def test_a_process_that_leaves_the_session_is_ended_too(check):
    outcome = check("import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)", "fixed")
    assert outcome.verdict == "works"
    assert not alive(int(outcome.observation.output))


def test_the_runner_outlives_a_check_that_kills_its_supervisor(check, tmp_path):
    body = f"""
        import os, subprocess, time
        left = subprocess.Popen(["sleep", "600"], start_new_session=True, env={{}})
        open({str(tmp_path / "pid")!r}, "w").write(str(left.pid))
        os.kill(os.getppid(), 9)
        time.sleep(600)
    """
    assert check(body).verdict == "error"
    assert not alive(int((tmp_path / "pid").read_text()))
    assert check("1 / 0").verdict == "reproduced"


LISTENERS = """
    import json, os, psutil, socket
    rig.start_worker().connect()
    processes = [psutil.Process(), *psutil.Process().children()]
    ports = [c.laddr.port for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    print(json.dumps({"ports": ports, "interfaces": [name for _, name in socket.if_nameindex()]}))
"""


def test_a_workers_ports_are_private_or_the_result_says_how_they_were_kept(check):
    observation = check(LISTENERS, "fixed").observation
    found = json.loads(observation.output.splitlines()[-1])
    assert len(found["ports"]) >= 2
    assert observation.evidence == "loopback-worker"
    assert found["interfaces"] == ["lo"] or "pinned to loopback" in observation.notes[0]


def test_without_a_private_network_the_ports_are_pinned_to_loopback(check):
    # Inside the check's own private network, the rig is told that it has none.
    body = """
        import contextlib, os, socket
        rig._request.private_network = False
        rig.start_worker().connect()
        devices = []
        for name in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError), socket.fromfd(int(name), socket.AF_INET, socket.SOCK_STREAM) as found:
                if found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                    devices.append(found.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\\0"))
        assert set(devices) == {b"lo"}, devices
    """
    outcome = check(body, "fixed")
    assert outcome.verdict == "works", outcome.seen
    assert "pinned to loopback" in outcome.observation.notes[0]


def test_where_the_ports_cannot_be_confined_none_is_opened(check):
    body = """
        import socket, sys
        rig._request.private_network = False
        sys.modules["tpucases_in_env.process.network"]._SO_BINDTODEVICE = 9999  # as on a kernel without it
        rig.start_worker()
    """
    outcome = check(body, "fixed")
    assert (outcome.verdict, outcome.observation.evidence) == ("skipped", "cpu")
    assert outcome.seen.startswith("needs a private network")


def test_the_private_network_needs_no_root():
    code = f"""
import ctypes, os, socket, sys
sys.path.append({str(PACKAGE)!r})
from in_env.process.network import enter_private_network
if os.geteuid() == 0:
    os.setgid(65534)
    os.setuid(65534)
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # PR_SET_DUMPABLE, as for any process that an ordinary user starts
if not enter_private_network():
    sys.exit(77)
with socket.socket() as server, socket.socket() as client:
    server.bind(("127.0.0.1", 0))
    server.listen()
    client.connect(server.getsockname())
print(os.geteuid() != 0, [name for _, name in socket.if_nameindex()])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this host gives ordinary users no namespaces")
    assert done.stdout == "True ['lo']\n", done.stderr


@pytest.mark.parametrize(
    ("front", "stop"),
    [("tpucases", signal.SIGINT), ("tpucases", signal.SIGTERM), ("pytest", signal.SIGTERM)],
)
def test_an_interrupted_run_leaves_nothing_and_keeps_the_last_report(tmp_path, write_case, front, stop):
    running, scratch, out = tmp_path / "running", tmp_path / "scratch", tmp_path / "out"
    write_case(broken=f"import time\nrig.start_worker().freeze()\nopen({str(running)!r}, 'w').close()\ntime.sleep(600)")
    scratch.mkdir()
    out.mkdir()
    (out / "results.json").write_text("the last report")
    start = ["tpucases", "run"] if front == "tpucases" else ["pytest", "-p", "tpucases.plugin"]
    command = [sys.executable, "-m", *start, "--cases=cases", "--out=out", "--device=cpu"]
    env, pipe = {**os.environ, "TMPDIR": str(scratch)}, subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=pipe, stderr=subprocess.STDOUT, text=True) as process:
        while not running.exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        output = process.communicate()[0]
    assert len(descendants) >= 3
    assert process.returncode >= 2
    assert "Traceback" not in output
    assert not [child for child in descendants if alive(child.pid)]
    assert not list(scratch.iterdir())
    assert {path.name: path.read_text() for path in out.iterdir()} == {"results.json": "the last report"}
