"""As much of the TPU and GPU paths as can run with neither."""

import socket
import sys

import pytest

from tpucases.base.errors import BrokenEnvironmentError, TpucasesError
from tpucases.machine import Target, choose_target, gpu_count, tpu_chips
from tpucases.running.runner import Runner

no_accelerator = pytest.mark.skipif(bool(tpu_chips() or gpu_count()), reason="this machine has an accelerator")


def plug(root, slot, vendor, device, function=0):
    folder = root / "sys/bus/pci/devices" / f"0000:00:0{slot}.{function}"
    folder.mkdir(parents=True)
    (folder / "vendor").write_text(f"{vendor}\n")
    (folder / "device").write_text(f"{device}\n")


@pytest.mark.parametrize(
    ("device", "chip"),
    [
        *[("0x0027", "v3"), ("0x005e", "v4"), ("0x0062", "v5p"), ("0x0063", "v5e"), ("0x006f", "v6e")],
        *[("0x0076", "7x"), ("0x0083", "8i"), ("0x007c", "8t")],
    ],
)
def test_auto_finds_each_chip_and_counts_its_first_function_alone(undeclared, tmp_path, device, chip):
    plug(tmp_path, 1, "0x1ae0", device)
    plug(tmp_path, 2, "0x1ae0", device)
    plug(tmp_path, 2, "0x1ae0", device, function=1)
    target = choose_target(root=tmp_path)
    assert (target.device, target.chip, target.why) == ("tpu", chip, f"found 2 TPU {chip} chips")


def test_googles_network_card_and_other_vendors_are_no_chips(tmp_path):
    plug(tmp_path, 1, "0x1ae0", "0x0042")
    plug(tmp_path, 2, "0x8086", "0x0063")
    assert choose_target(root=tmp_path).device == "cpu"


def test_auto_finds_a_gpu(tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidia0").touch()
    assert choose_target(root=tmp_path).device == "gpu"


@no_accelerator
@pytest.mark.parametrize("device", ["tpu", "gpu"])
def test_a_missing_device_is_refused(tpucases, tmp_path, device):
    done = tpucases("run", "--device", device)
    assert done.returncode == 2
    assert f"this machine has no {device.upper()}" in done.stderr
    assert "--device=cpu" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "reports").exists()


@no_accelerator
@pytest.mark.slow
def test_a_gpu_that_tensorflow_cannot_see_is_no_reason_to_use_the_cpu():
    with pytest.raises(BrokenEnvironmentError, match="sees no GPU"), Runner(sys.executable, Target("gpu")):
        pass


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(TpucasesError, match="No TPU worker answers"):
            choose_target("tpu", f"grpc://127.0.0.1:{bound.getsockname()[1]}")


@pytest.mark.slow
def test_a_worker_with_no_tpu_is_refused_and_left_running(check):
    # The worker and the command both run in the check's private network.
    body = """
        import subprocess, sys, tensorflow as tf
        worker = rig.start_worker()
        command = [sys.executable, "-m", "tpucases", "run", "fake_param", "--device=tpu"]
        done = subprocess.run([*command, "--tpu=grpc://" + worker.address], capture_output=True, text=True)
        assert done.returncode == 2 and "found no TPU device there" in done.stderr, done.stderr
        assert "Traceback" not in done.stderr
        worker.connect()
        assert tf.constant(1) + 1 == 2
    """
    outcome = check(body, "fixed", "TIMEOUT = 400")
    assert outcome.verdict == "works", outcome.seen


def test_replicas_are_real_devices(check):
    body = """
        import tensorflow as tf
        assert rig.strategy(replicas=4).num_replicas_in_sync == 4
        total = rig.run(lambda x: tf.distribute.get_replica_context().all_reduce("SUM", 1 * x), tf.constant(2.0))
        assert float(total) == 8
    """
    assert check(body, "fixed").verdict == "works"
