"""JAX: its releases, its variables for each device, and the libtpu that goes with each release."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ..base.errors import TpucasesError
from ..environments.building import build, find, find_layer
from ..environments.compilers import (
    COMPILER,
    OLDER_LIBTPU,
    Compiler,
    add_libtpu,
    build_compiler,
    compiler_variables,
    general_compiler,
)
from ..environments.packages import import_path, installed_packages, package_folder, required_versions
from ..environments.pins import parse_pin
from ..environments.recipes import (
    DEFAULT_JAX,
    OLDER_JAXLIB,
    OLDEST_JAX,
    Recipe,
    jax_recipe,
    libtpu_pin,
    transformers_recipe,
)
from ..environments.releases import parse_version
from ..in_env.versions import JAX_FOR_VIRTUAL_TPU
from ..machine import DEFAULT_CORES, Target
from ..processes.variables import CPU_ONLY
from .framework import Framework, Releases

# JAX reads these when its runtime starts. Any other may be read at import, and so needs a fresh interpreter.
_READ_AFTER_IMPORT = {"XLA_FLAGS", "LIBTPU_INIT_ARGS"}


def needs_fresh_interpreter(env: Mapping[str, str]) -> bool:
    return not _READ_AFTER_IMPORT.issuperset(env)


def device_variables(target: Target, _libtpu: Path | None) -> dict[str, str]:
    if target.tpu != "local":
        raise TpucasesError("JAX runs on the TPU's own machine, so it cannot go with --tpu. Run tpucases there.")
    if target.device == "cpu":
        variables = {**CPU_ONLY, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(DEFAULT_CORES)}
    elif target.device == "gpu":
        variables = {"JAX_PLATFORMS": "", "TPU_SKIP_MDS_QUERY": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    elif target.device == "tpu":
        variables = {"JAX_PLATFORMS": "tpu,cpu"}  # named, so that JAX raises an error and does not fall back
    elif target.only_traces:
        variables = {**CPU_ONLY, "JAX_PLATFORMS": "cpu"}
    else:
        variables = compiler_variables(Path("."))  # libtpu's logs go to each check's scratch folder
    # A program from the user's cache would be a compilation that never happened.
    return {**variables, "KERAS_BACKEND": "jax", "JAX_ENABLE_COMPILATION_CACHE": "false"}


def with_libtpu(version: str, pins: Sequence[str]) -> Path:
    recipe = jax_recipe(version)
    own = [] if any(parse_pin(pin).name.lower() == "libtpu" for pin in pins) else [libtpu_pin(_release_of(recipe))]
    return add_libtpu(build(recipe), [*pins, *own]).python


def _release_of(recipe: Recipe) -> str:
    return recipe.name.removeprefix("jax-")


def compiler_for(python: Path, install: bool) -> Compiler | None:
    """A libtpu refuses the kernels of a newer JAX, so each JAX gets its own. Nothing is installed for `python`."""
    path = import_path(python)
    installed, required = installed_packages(path), required_versions(path, "jax", "tpu")
    if "libtpu" in installed and "libtpu" in required and installed["libtpu"] in SpecifierSet(required["libtpu"]):
        return Compiler(python, package_folder(path, "libtpu"))
    version = parse_version(installed.get("jax", ""))
    released = version and version >= OLDEST_JAX and not (version.is_prerelease or version.local)
    if not released or f"jax=={version}" in COMPILER.request().requirements:
        return general_compiler(install)
    recipe = jax_recipe(str(version))
    pins, base = [libtpu_pin(_release_of(recipe))], find(recipe)
    built = add_libtpu(build_compiler(recipe), pins) if install else base and find_layer(base, pins)
    return Compiler.inside(built) if built else None


JAX = Framework(
    name="jax",
    releases=Releases("jax", "jax", DEFAULT_JAX, jax_recipe, str(OLDEST_JAX)),
    recorded_packages=("jaxlib", "libtpu", "flax", "optax", "orbax-checkpoint", "numpy"),
    device_variables=device_variables,
    needs_fresh_interpreter=needs_fresh_interpreter,
    in_a_script=(
        r"^\s*(import +([\w.]+( +as +\w+)? *, *)*|from +)(jax|flax|optax|equinox|haiku)\b"
        r"|^[^#\n]*(KERAS_BACKEND|set_backend)\W{1,9}jax"
    ),
    probed=("jax",),
    companions=("flax", "optax", "keras"),
    compiler_for=compiler_for,
    distributions=("jax",),
    oldest_for_virtual_tpu=JAX_FOR_VIRTUAL_TPU,
    oldest_for_check=JAX_FOR_VIRTUAL_TPU,
    rig="JaxRig",
    rig_modules=("cluster", "hosts", "rig"),
    default_device="virtual-tpu",
    compiler_devices=("virtual-tpu", "tpu-compiler", "tpu"),
    with_libtpu=with_libtpu,
    # From these on, JAX finds the chip on the PCI bus and can lay a mesh over it.
    first_with_chip={"7x": "0.7.1", "8i": "0.11.1", "8t": "0.11.1"},
    lent={
        "older_jaxlib": lambda _: build(OLDER_JAXLIB).site_packages / "jaxlib",
        "older_libtpu": lambda _: build_compiler(OLDER_LIBTPU).site_packages / "libtpu" / "libtpu.so",
        "transformers_4": lambda python: build(transformers_recipe("4", python)).site_packages / "transformers",
        "transformers_5": lambda python: build(transformers_recipe("5", python)).site_packages / "transformers",
    },
)
