"""What goes into the environment of each JAX release."""

from datetime import timedelta

from packaging.version import Version

from ..base.errors import TpucasesError
from .recipes import LOCKS, Recipe, Request
from .releases import find_release, parse_version, spelled_plainly

# Not the newest, with which no release of Flax NNX imports yet.
DEFAULT_JAX = "0.12.1"
# Before it, `jax[tpu]` asks for a libtpu that the package index does not have.
OLDEST_JAX = Version("0.5.3")

# By the first minor version that a row holds for: the Pythons that JAX and its libtpu support, best first.
_PYTHONS = {5: ("3.11", "3.12", "3.10", "3.13"), 7: ("3.11", "3.12", "3.13"), 11: ("3.12", "3.13", "3.14")}
# By locked release: the libtpu with which its baseline was recorded.
_LIBTPU = {"0.6.2": "0.0.17", "0.12.1": "0.0.53.3", "0.12.2": "0.0.55"}
# Flax and Keras often follow a JAX release by some days.
_GRACE = timedelta(days=30)

# Older than that of every JAX that can be built, for the case of versions out of step.
OLDER_JAXLIB = Recipe("older-jaxlib", ("3.11", "3.12", "3.13"), lambda: Request(("jaxlib==0.5.1",)), "0.6 GB")


def locked_jax_versions() -> list[str]:
    return sorted((lock.stem.removeprefix("jax-") for lock in LOCKS.glob("jax-[0-9]*.txt")), key=Version)


def jax_recipe(text: str) -> Recipe:
    """That JAX, with the Keras, Flax and Optax of its time. It has no libtpu: `libtpu_pin` adds that as a layer."""
    version = spelled_plainly(parse_version(text) or find_release("jax", text).version)
    if version < OLDEST_JAX:
        raise TpucasesError(
            f"JAX {text} is older than {OLDEST_JAX}, the first whose libtpu is on the package index. "
            f"Try one of {', '.join(locked_jax_versions())}."
        )
    pythons = _PYTHONS[max(first for first in _PYTHONS if version.major or first <= version.minor)]
    return Recipe(f"jax-{version}", pythons, lambda: _contemporaries(version), "about 0.8 GB")


def bare_jax_recipe(text: str) -> Recipe:
    """Enough to ask a release for its names, which one that is too old for a TPU can still tell."""
    version = spelled_plainly(parse_version(text) or find_release("jax", text).version)
    if version >= OLDEST_JAX:
        return jax_recipe(text)
    return Recipe(f"jax-{version}", ("3.11", "3.10"), lambda: _of_its_time(version, f"jax[cpu]=={version}"), "0.6 GB")


def libtpu_pin(jax: str) -> str:
    """The requirement that brings that release's own libtpu."""
    return f"libtpu=={_LIBTPU[jax]}" if jax in _LIBTPU else f"jax[tpu]=={jax}"


def _contemporaries(version: Version) -> Request:
    # Keras imports SciPy on JAX, which newer releases of JAX no longer bring.
    return _of_its_time(version, f"jax=={version}", "keras", "scipy", "flax", "optax")


def _of_its_time(version: Version, *requirements: str) -> Request:
    published = find_release("jax", str(version)).published
    # A mirror may give no upload dates, and uv would then exclude every file.
    return Request(requirements, (published + _GRACE).date().isoformat() if published else None)
