"""Write the locks of the given environments, or of all: `python scripts/lock.py 2.15.1 jax-0.6.2 tpu-kernels`.

Run it on x86-64 Linux. A lock keeps the versions that it has: delete it to resolve afresh.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

from tpucases.base.files import write_atomically
from tpucases.environments import uv
from tpucases.environments.compilers import COMPILER, OLDER_LIBTPU, TPU_KERNELS
from tpucases.environments.pins import package_of
from tpucases.environments.recipes import OLDER_JAXLIB, TRANSFORMERS, Recipe, transformers_recipe
from tpucases.environments.uv_errors import UnresolvedError
from tpucases.frameworks import FRAMEWORKS, TENSORFLOW

# For the Pythons of the locked releases of JAX.
_TRANSFORMERS = [transformers_recipe(major, python) for major in TRANSFORMERS for python in ("3.11", "3.12")]
_OTHERS = {recipe.name: recipe for recipe in (TPU_KERNELS, COMPILER, OLDER_JAXLIB, OLDER_LIBTPU, *_TRANSFORMERS)}
_RELEASES = {framework.releases.flag: framework.releases for framework in FRAMEWORKS.values()}
# By the machine's name in a marker.
_ARM = {"aarch64": "aarch64-manylinux_2_28", "arm64": "aarch64-apple-darwin"}


def write_lock(recipe: Recipe) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, version = Path(name), recipe.pythons[0]
        python = uv.python_among([version])[1]
        request = recipe.request()
        pins = uv.resolve(request, python, folder, recipe.locked())
        only_on_arm = []
        for machine, platform in _ARM.items() if "libtpu" not in map(package_of, pins) else ():
            with contextlib.suppress(UnresolvedError):  # old releases have no wheels for it
                there = uv.resolve(request, python, folder, pins, [f"--python-platform={platform}"])
                only_on_arm += [f"{pin}; platform_machine == '{machine}'" for pin in there if pin not in pins]
    markers = {package_of(one): "".join(one.partition(";")[1:]) for one in request.requirements}
    pins = sorted([*(pin + markers.get(package_of(pin), "") for pin in pins), *only_on_arm], key=package_of)
    if any(pin.startswith("tensorflow-tpu==") for pin in pins):
        # tf-keras asks for the stock package, whose files would overwrite tensorflow-tpu's.
        pins = [pin for pin in pins if not pin.startswith("tensorflow==")]
    write_atomically({recipe.lock: "\n".join([f"# Written by scripts/lock.py, for Python {version}.", *pins, ""])})
    print(f"{recipe.lock.name}: {len(pins)} pins")


if __name__ == "__main__":
    locked = [f"{flag}-{version}" for flag, releases in _RELEASES.items() for version in releases.locked()]
    for wanted in sys.argv[1:] or [*locked, *_OTHERS]:
        flag, _, version = wanted.rpartition("-")
        write_lock(_OTHERS.get(wanted) or _RELEASES.get(flag, TENSORFLOW.releases).recipe(version))
