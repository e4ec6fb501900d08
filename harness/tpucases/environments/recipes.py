"""What goes into the environment of each release of TensorFlow and of JAX."""

import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from packaging.markers import Marker
from packaging.version import Version

from ..base.errors import TpucasesError
from .releases import Release, find_release, parse_version, published

LOCKS = Path(__file__).with_name("locks")
NOT_ON_LINUX_ARM = "platform_machine != 'aarch64'"  # tensorflow-addons has no wheel for it

DEFAULT_TENSORFLOW = "2.22.0"
# By the first minor version that a row holds for: the Pythons, best first, and the tensorflow-addons of that time.
# The best Python is the newest one for which that tensorflow-addons has wheels.
_ERAS: dict[int, tuple[tuple[str, ...], str]] = {
    0: (("3.7",), "0.6.0"),
    1: (("3.7",), "0.9.1"),
    2: (("3.8", "3.7"), "0.11.2"),
    3: (("3.8", "3.7"), "0.13.0"),
    4: (("3.8", "3.7"), "0.14.0"),
    5: (("3.9", "3.8", "3.7"), "0.15.0"),
    7: (("3.9", "3.8", "3.7"), "0.17.1"),
    9: (("3.9", "3.10", "3.8", "3.7"), "0.19.0"),
    11: (("3.10", "3.9", "3.8"), "0.20.0"),
    12: (("3.11", "3.10", "3.9", "3.8"), "0.21.0"),
    14: (("3.11", "3.10", "3.9"), "0.23.0"),
    16: (("3.11", "3.10", "3.12"), "0.23.0"),
    20: (("3.11", "3.12", "3.13", "3.10"), "0.23.0"),
}
_FIRST_WITH_KERAS_3 = 16

# Not the newest, with which no release of Flax NNX imports yet.
DEFAULT_JAX = "0.12.1"
# Before it, `jax[tpu]` asks for a libtpu that the package index does not have.
OLDEST_JAX = Version("0.5.3")

# By the first minor version that a row holds for: the Pythons that JAX and its libtpu support, best first.
_JAX_PYTHONS = {5: ("3.11", "3.12", "3.10", "3.13"), 7: ("3.11", "3.12", "3.13"), 11: ("3.12", "3.13", "3.14")}
# By locked release: the libtpu with which its baseline was recorded.
_LIBTPU = {"0.6.2": "0.0.17", "0.12.1": "0.0.53.3", "0.12.2": "0.0.55"}

# Companions such as Keras and Flax often follow a release by some days.
_GRACE = timedelta(days=30)


@dataclass(frozen=True)
class Request:
    """What to resolve, and the last day whose uploads count."""

    requirements: tuple[str, ...]
    cutoff: str | None = None
    constraints: tuple[str, ...] = ()  # which hold only for a package that something asks for
    excluded: tuple[str, ...] = ()  # left out, with all that only they need


@dataclass(frozen=True)
class Recipe:
    """An environment to build. `lock` holds for the first of `pythons`; with another, `request` is resolved.

    `request` is a function because it may ask the package index, which a cached or locked build must not need.
    """

    name: str
    pythons: tuple[str, ...]
    request: Callable[[], Request]
    size: str = "up to 2.5 GB"
    bytecode: bool = True  # not worth compiling if little of it is ever imported

    @property
    def lock(self) -> Path:
        return LOCKS / f"{self.name}.txt"

    def locked(self, machine: str | None = None) -> list[str]:
        """The lock's pins for this kind of machine, or for another. Empty if there is no lock."""
        lines = self.lock.read_text(encoding="utf-8").splitlines() if self.lock.exists() else []
        system = {"python_version": self.pythons[0], "platform_machine": machine or platform.machine()}
        pins = [line.partition("; ") for line in lines if line and not line.startswith("#")]
        return [pin for pin, _, marker in pins if not marker or Marker(marker).evaluate(system)]


# Older than that of every JAX that can be built, for the case of versions out of step.
OLDER_JAXLIB = Recipe("older-jaxlib", ("3.11", "3.12", "3.13"), lambda: Request(("jaxlib==0.5.1",)), "0.6 GB")

# The last release of Transformers with TensorFlow and Flax classes, and one without.
TRANSFORMERS = {"4": "4.57.6", "5": "5.27.1"}


def transformers_recipe(major: str, python: str) -> Recipe:
    """To lend to a check, so it is for that check's Python, and leaves it its own NumPy."""
    request = Request((f"transformers=={TRANSFORMERS[major]}",), excluded=("numpy",))
    return Recipe(f"transformers-{major}-py{python}", (python,), lambda: request, "0.2 GB", bytecode=False)


def locked_versions(flag: str) -> list[str]:
    """Those of "tf" or of "jax"."""
    return sorted((lock.stem.removeprefix(f"{flag}-") for lock in LOCKS.glob(f"{flag}-[0-9]*.txt")), key=Version)


def _version_of(package: str, text: str) -> Version:
    """With three numbers, as locks and environments are named: 2.15 is 2.15.0, and 2.15.1.0 is 2.15.1."""
    version = parse_version(text) or find_release(package, text).version
    numbers = [*version.release, 0, 0]
    while len(numbers) > 3 and not numbers[-1]:
        numbers.pop()
    return Version(re.sub(r"\d+(\.\d+)*(?![\d!])", ".".join(map(str, numbers)), str(version), count=1))


def cutoff_after(*releases: Release) -> str | None:
    """A mirror may give no upload dates, and uv would then exclude every file."""
    dates = [release.published for release in releases if release.published]
    return (max(dates) + _GRACE).date().isoformat() if dates else None


def tensorflow_recipe(text: str) -> Recipe:
    version = _version_of("tensorflow", text)
    if version.major != 2:
        raise TpucasesError(f"TensorFlow {text} is not a 2.x release. Try one of {', '.join(locked_versions('tf'))}.")
    pythons, addons = _ERAS[max(first for first in _ERAS if first <= version.minor)]
    return Recipe(f"tf-{version}", pythons, lambda: _tensorflow_request(version, addons))


def _tensorflow_request(version: Version, addons: str) -> Request:
    releases = [find_release("tensorflow", str(version)), find_release("tensorflow-addons", addons)]
    requirements = [
        f"tensorflow=={version}",
        f"tensorflow-addons=={addons}; python_version < '3.12' and {NOT_ON_LINUX_ARM}",
    ]
    if tf_keras := _tf_keras_for(version):
        releases.append(tf_keras)
        requirements.append(f"tf-keras=={tf_keras.version}")
    return Request(tuple(requirements), cutoff_after(*releases))


def _tf_keras_for(version: Version) -> Release | None:
    if version.minor < _FIRST_WITH_KERAS_3:
        return None
    matching = [
        release
        for release in published("tf-keras").values()
        if release.version.release[:2] == version.release[:2]
        and not (release.yanked or release.version.is_prerelease or version.is_prerelease)
    ]
    return matching[-1] if matching else None


def jax_recipe(text: str) -> Recipe:
    """That JAX, with the Keras, Flax and Optax of its time. It has no libtpu: `libtpu_pin` adds that as a layer."""
    version = _version_of("jax", text)
    if version < OLDEST_JAX:
        raise TpucasesError(
            f"JAX {text} is older than {OLDEST_JAX}, the first whose libtpu is on the package index. "
            f"Try one of {', '.join(locked_versions('jax'))}."
        )
    pythons = _JAX_PYTHONS[max(first for first in _JAX_PYTHONS if version.major or first <= version.minor)]
    wanted = (f"jax=={version}", "keras", "scipy", "flax", "optax")  # Keras imports SciPy, which a newer JAX lacks
    return Recipe(f"jax-{version}", pythons, lambda: _jax_request(version, *wanted), "about 0.8 GB")


def bare_jax_recipe(text: str) -> Recipe:
    """Enough to ask a release for its names, which one that is too old for a TPU can still tell."""
    version = _version_of("jax", text)
    if version >= OLDEST_JAX:
        return jax_recipe(text)
    return Recipe(f"jax-{version}", ("3.11", "3.10"), lambda: _jax_request(version, f"jax[cpu]=={version}"), "0.6 GB")


def libtpu_pin(jax: str) -> str:
    """The requirement that brings that release's own libtpu."""
    return f"libtpu=={_LIBTPU[jax]}" if jax in _LIBTPU else f"jax[tpu]=={jax}"


def _jax_request(version: Version, *requirements: str) -> Request:
    return Request(requirements, cutoff_after(find_release("jax", str(version))))
