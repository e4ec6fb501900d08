"""The chips that only JAX serves: 7x, 8i and 8t."""

import sys

import pytest

from tpucases import TpucasesError
from tpucases.environments.recipes import DEFAULT_JAX
from tpucases.frameworks import JAX, require_chip
from tpucases.machine import Target, choose_chip, choose_target
from tpucases.running.plan import python_for
from tpucases.running.runner import Runner


@pytest.fixture(autouse=True)
def scripts(tmp_path):
    (tmp_path / "on_tf.py").write_text("import tensorflow as tf\ntf.distribute.TPUStrategy")
    (tmp_path / "on_jax.py").write_text("import jax")


def test_googles_spelling_is_taken():
    assert [choose_chip(name) for name in ("TPU7x", "tpu8t", "8I")] == ["7x", "8t", "8i"]


@pytest.mark.parametrize(
    "command",
    [
        "rehearse on_tf.py --chip=7x",
        "check on_tf.py:build --chip=8i",
        "run --device=virtual-tpu --chip=8t",
        "matrix 2.19.1 --device=virtual-tpu --chip=7x",
        "run --device=tpu-compiler --chip=7x",
    ],
)
def test_tensorflow_is_refused(undeclared, tpucases, command):
    done = tpucases(*command.split())
    assert done.returncode == 2 and f"No release of TensorFlow runs on a TPU {command[-2:]}. Use JAX" in done.stderr


def test_so_it_is_on_the_chip_itself():
    with pytest.raises(TpucasesError, match="runs on a TPU 7x"), Runner(sys.executable, Target("tpu", chip="7x")):
        pass


@pytest.mark.parametrize(
    ("chip", "old", "first"), [("7x", "0.7.0", "0.7.1"), ("8i", "0.10.2", "0.11.1"), ("8t", "0.11.0", "0.11.1")]
)
def test_a_jax_from_before_the_chip_is_refused(chip, old, first):
    with pytest.raises(TpucasesError, match=f"JAX {old} does not know the TPU {chip}, which came with {first}"):
        require_chip(JAX, chip, old)
    assert not any(JAX.chip_refusal(chip, version) for version in (first, f"{first}.dev20260801", DEFAULT_JAX))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rehearse on_jax.py", "check on_jax.py:build", "run --framework=jax"])
def test_so_is_one_in_the_users_own_environment(tpucases, command):
    done = tpucases(*command.split(), "--chip=7x", "--python", JAX.releases.python(None, "0.6.2"))
    assert done.returncode == 2 and "JAX 0.6.2 does not know the TPU 7x" in done.stderr, done.stderr


@pytest.mark.parametrize("chip", ["8i", "8t"])
def test_no_slice_is_guessed(undeclared, tmp_path, chip):
    assert choose_target("virtual-tpu", chip=chip, root=tmp_path, compiler=False).cores == 8
    with pytest.raises(TpucasesError, match="Give --cores 8 or fewer"):
        choose_target("virtual-tpu", chip=chip, cores=16, root=tmp_path, compiler=False)
    with pytest.raises(TpucasesError, match=r"can only trace.*--no-compiler"):
        python_for(choose_target("virtual-tpu", chip=chip, root=tmp_path), framework=JAX)
    with pytest.raises(TpucasesError, match=r"can only trace.*--no-compiler"):
        require_chip(JAX, chip, compiler=True)


FACTS = """
import os, jax
from jax.experimental.pallas import tpu as pltpu
info, cores = pltpu.get_tpu_info(), jax.devices()
print(abs(cores[0].memory_stats()["bytes_limit"] - info.hbm_capacity_bytes) < 0.005 * 2**30)
print(len(cores) / len({tuple(one.coords) for one in cores}) == info.chip_version.num_physical_tensor_cores_per_chip)
print(jax.make_mesh((2, 4), ("a", "b")).size, os.environ["TPU_ACCELERATOR_TYPE"])
"""


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["7x", "8i", "8t"])
def test_the_figures_are_those_of_jax(rehearse, chip):
    answer, printed = rehearse(FACTS, jax=DEFAULT_JAX, chip=chip)
    assert printed == ["True", "True", f"8 tpu{chip}-8"], answer
