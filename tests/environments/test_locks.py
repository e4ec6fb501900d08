"""The committed locks."""

import re
from pathlib import Path

import msgspec
import pytest
from packaging.requirements import Requirement

from tpucases.environments import uv
from tpucases.environments.recipes import (
    LOCKS,
    OLDER_JAXLIB,
    jax_recipe,
    locked_versions,
    tensorflow_recipe,
)

ARM = {"arm64": "aarch64-apple-darwin", "aarch64": "aarch64-manylinux_2_28"}
WITH_ARM_WHEELS = [
    *map(tensorflow_recipe, locked_versions("tf")[3:]),
    *map(jax_recipe, locked_versions("jax")),
    OLDER_JAXLIB,
]


@pytest.mark.slow
@pytest.mark.parametrize("machine", ARM)
@pytest.mark.parametrize("recipe", WITH_ARM_WHEELS, ids=lambda recipe: recipe.name)
def test_a_lock_resolves_on_arm_with_wheels_and_lacks_nothing(recipe, machine):
    """It is only resolved: nothing has been installed or run there."""
    pins = recipe.locked(machine)
    assert "libtpu" not in " ".join(pins)
    options = ["--python-version", recipe.pythons[0], "--python-platform", ARM[machine], "--only-binary=:all:"]
    resolved = uv.run(["pip", "compile", "-", "--no-header", "--no-annotate", *options], "", "\n".join(pins))
    assert sorted(resolved.split()) == sorted(pins)


@pytest.mark.parametrize("version", locked_versions("tf"))
def test_addons_are_left_out_where_the_project_leaves_them_out(version):
    held = {machine: " ".join(tensorflow_recipe(version).locked(machine)) for machine in ("x86_64", *ARM)}
    assert [machine for machine, pins in held.items() if "tensorflow-addons" not in pins] == ["aarch64"]


def test_locks_hold_pins_and_no_address():
    assert locked_versions("tf") == ["2.1.0", "2.4.4", "2.9.3", "2.15.1", "2.19.1", "2.22.0"]
    for lock in LOCKS.iterdir():
        for line in lock.read_text().splitlines():
            assert re.fullmatch(r"#[^/]*(/lock\.py.*)?|[\w.-]+==[\w.]+(; [^/]+)?", line), lock


def test_libtpu_is_in_no_environment_but_the_compilers_own():
    holders = {lock.stem for lock in LOCKS.iterdir() if "libtpu" in lock.read_text()}
    assert holders == {"tpu-compiler", "tpu-kernels", "older-libtpu"}


def test_the_advised_tpu_stack_is_the_same_everywhere():
    root = Path(__file__).parents[2]
    project = msgspec.toml.decode((root / "pyproject.toml").read_text())["project"]
    extra = list(map(Requirement, project["optional-dependencies"]["tpu"]))
    advice = [*root.glob("cases/*/*.py"), *root.glob("harness/tpucases/doctor/*.py")]
    stacks = {found for file in advice for found in re.findall(r"(?:tensorflow-tpu|libtpu)==[\d.]+", file.read_text())}
    assert stacks == {"tensorflow-tpu==2.19.1", "libtpu==0.0.10"}
    assert stacks < set((LOCKS / "tpu-kernels.txt").read_text().split())  # the pair that has compiled the cases
    for python, pair in [("3.10", stacks), ("3.12", stacks), ("3.13", {"tensorflow-tpu==2.20.0", "libtpu==0.0.17"})]:
        taken = [one for one in extra if not one.marker or one.marker.evaluate({"python_version": python})]
        assert {f"{one.name}{one.specifier}" for one in taken} == {*pair, "tpucases", "cloud-tpu-client==0.10"}
    for file in ("docs/hardware.md", "notebooks/run_on_tpu.ipynb"):
        assert "tf-keras==2.19.0" in (root / file).read_text()
