"""A release that is too old for the virtual TPU is refused before anything is installed."""

import subprocess
import sys
from pathlib import Path

import pytest
from package_index import serving

import tpucases as api
from tpucases.frameworks import TENSORFLOW, require_recent

TOO_OLD = "needs TensorFlow 2.15 or later"
SCRIPT = "print('the script ran')  # it would make a TPUStrategy"


@pytest.fixture
def index(tmp_path, monkeypatch, undeclared):
    (tmp_path / "train.py").write_text(SCRIPT)
    with serving(tmp_path, monkeypatch, {}) as server:
        yield server
        assert server.asked == []
        assert not (tmp_path / "cache/environments").exists()


def environment_with(folder, **versions):
    """Only the packages' metadata, which is all that the refusal may rest on."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    for name, version in versions.items():
        info = next(folder.glob("lib/*/site-packages")) / f"{name}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return folder


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("rehearse train.py --tf 2.9.3", TOO_OLD),
        ("rehearse train.py --tf 2.14 --no-compiler --with six", TOO_OLD),
        ("rehearse train.py --with tensorflow==2.14.1", TOO_OLD),
        ("upgrade 2.22.0 2.9.3 --script train.py", TOO_OLD),
        ("run fake_param --device=virtual-tpu --tf 2.4.4", TOO_OLD),
        ("upgrade 2.22.0 2.1.0 --device=virtual-tpu", TOO_OLD),
        ("matrix 2.22.0 2.14.0 --device=virtual-tpu", TOO_OLD),
        ("check train.py:build --tf 2.4.4", "needs TensorFlow 2.6 or later"),
        ("rehearse train.py --jax 0.12.1 --with jax<0.5", "needs JAX 0.5 or later"),
    ],
)
def test_a_version_that_is_asked_for(index, tpucases, command, said):
    done = tpucases(*command.split())
    assert (done.returncode, said in done.stderr, done.stdout) == (2, True, ""), done.stderr


@pytest.mark.parametrize(
    ("versions", "said"),
    [({"tensorflow": "2.14.1"}, TOO_OLD), ({"tensorflow_cpu": "2.9.0rc1"}, TOO_OLD), ({"jax": "0.4.38"}, "JAX 0.5")],
)
def test_the_user_s_own_environment(index, tmp_path, versions, said):
    heard = []
    with pytest.raises(api.TpucasesError, match=said):
        python = environment_with(tmp_path / "old", **versions)
        api.rehearse(tmp_path / "train.py", python=python, unprotected=True, progress=heard.append)
    assert heard == []


def test_an_old_tensorflow_beside_jax_stops_only_a_script_for_tensorflow(index, tpucases, tmp_path):
    python = environment_with(tmp_path / "both", tensorflow="2.13.0", jax="0.6.2")
    done = tpucases("rehearse", "train.py", "--python", python, "--unprotected")
    assert (done.returncode, "| the script ran" in done.stderr) == (3, True), done.stderr
    Path(tmp_path, "train.py").write_text("strategy = tf.distribute.TPUStrategy()")
    done = tpucases("rehearse", "train.py", "--python", python, "--unprotected")
    assert (done.returncode, TOO_OLD in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("pin", ["<2.15", "<=2.14.9", "~=2.14.0", "==2.9.*", ">=2.4,<2.10"])
def test_a_pin_that_allows_only_old_releases(pin):
    with pytest.raises(api.TpucasesError, match=TOO_OLD):
        require_recent(TENSORFLOW, TENSORFLOW.oldest_for_virtual_tpu, None, [f"TensorFlow{pin}"])


def test_pins_that_allow_a_recent_release_pass():
    pins = [f"tensorflow{one}" for one in ("", "<2.16", "<=2.15", "~=2.9", "==2.*", ">2.15", "!=2.15.0", "==2.15.0")]
    assert require_recent(TENSORFLOW, TENSORFLOW.oldest_for_virtual_tpu, "2.15", [*pins, "keras<2.10"]) is None
