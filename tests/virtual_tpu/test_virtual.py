"""The virtual TPU's shape and options, and which cases it takes. Nothing here needs the compiler."""

import pytest

from tpucases import catalog
from tpucases.base.errors import TpucasesError
from tpucases.catalog.reader import read_case
from tpucases.machine import CHIPS, CORES, MEMORY_GIB, Target, choose_target, topology
from tpucases.records import Environment
from tpucases.records.baselines import file_name
from tpucases.running.needs import unmet_need

# One device's memory as Google gives it, in JAX's tpu_info.py. A v2, v3, 7x or 8i chip is two devices.
PUBLISHED_BYTES = {"v2": 16e9 / 2, "v3": 34.4e9 / 2, "v4": 34.4e9, "v5e": 17.2e9, "v5p": 103e9, "v6e": 34.4e9}
PUBLISHED_BYTES |= {"7x": 206e9 / 2, "8i": 309e9 / 2, "8t": 231e9}


def on(device):
    return Environment("2.22.0", "3.16.0", "3.11.7", device, "v5e")


@pytest.mark.parametrize("chip", CHIPS)
def test_a_program_may_use_nearly_all_of_the_published_memory(chip):
    assert MEMORY_GIB[chip] * 2**30 == pytest.approx(PUBLISHED_BYTES[chip], rel=0.05)


@pytest.mark.parametrize("chip", CHIPS)
def test_each_slice_is_the_smallest_that_holds_its_cores(chip):
    for cores in CORES[:4] if chip in ("8i", "8t") else CORES:
        name, options = topology(chip, cores)
        chips = eval(name.removeprefix("tpu").removeprefix(f"{chip}:").replace("x", "*"))
        devices = chips * (2 if chip in ("v2", "v3", "7x", "8i") else 1)
        assert devices == cores or (devices > cores and chips == 4)
        assert ("megacore" in options.values()) == (chip in ("v4", "v5p"))


def test_the_target_and_its_baseline_name_the_chip_and_the_cores(undeclared, tmp_path):
    assert choose_target("virtual-tpu", root=tmp_path) == Target("virtual-tpu", chip="v5e", cores=8)
    assert choose_target("virtual-tpu", chip="V4", cores=1, root=tmp_path) == Target("virtual-tpu", chip="v4", cores=1)
    assert choose_target(root=tmp_path).device == "cpu"
    assert choose_target(cores=4, root=tmp_path, default="virtual-tpu").cores == 4
    environment = Environment("2.22.0", "3.16.0", "3.11.7", "virtual-tpu", "v4", cores=4)
    assert file_name(environment) == "tf-2.22.0-virtual-tpu-v4-4.json"


@pytest.mark.parametrize(
    ("device", "cores", "said"),
    [("virtual-tpu", 0, "one of 1, 2"), ("virtual-tpu", 3, "one of 1, 2"), ("cpu", 8, "needs --device=virtual-tpu")],
)
def test_impossible_cores_are_refused(device, cores, said):
    with pytest.raises(TpucasesError, match=said):
        choose_target(device, cores=cores)


@pytest.mark.parametrize(
    "name", ["hbm_out_of_memory", "tile_padding", "unsupported_dtype", "dynamic_dimension", "compiler_abort"]
)
def test_the_compilers_cases_run_wherever_it_does(name):
    case = catalog.by_id(name)
    assert [unmet_need(case, on(device), {}) for device in ("tpu", "virtual-tpu", "tpu-compiler")] == [None] * 3
    assert "needs --device=" in unmet_need(case, on("cpu"), {})


@pytest.mark.parametrize(
    ("constants", "devices"),
    [
        ("NEEDS = ['tpu']", ["tpu"]),
        ("NEEDS = ['any-tpu']", ["tpu", "virtual-tpu", "tpu-compiler"]),
        ("NEEDS = ['tpu-compiler']\nRAISES = ['XlaRuntimeError']", ["tpu-compiler"]),  # as release 1 had to write it
    ],
)
def test_a_need_names_its_devices(write_case, constants, devices):
    path = write_case(broken="rig.compile(abs)", constants=constants)
    if "RAISES" in constants:
        path.write_text(path.read_text().replace('RAISES = ["ZeroDivisionError"]\n', ""))
    case = read_case(path, "other")
    assert [
        one for one in ("cpu", "tpu", "virtual-tpu", "tpu-compiler") if not unmet_need(case, on(one), {})
    ] == devices


def test_the_rigs_step_has_a_name_that_a_tpu_takes(check):
    body = """
        import tensorflow as tf
        def step(x):
            tf.compat.v1.tpu.replicate(lambda x: x + 1, [[x]])
            raise ZeroDivisionError("division")
        rig.run(step, tf.constant(1.0))
    """
    assert "ZeroDivisionError" in check(body).observation.message
