"""What goes into the environment of each TensorFlow release."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from packaging.markers import Marker
from packaging.version import Version

from ..base.errors import TpucasesError
from .releases import Release, find_release, parse_version, published, spelled_plainly

DEFAULT_TENSORFLOW = "2.22.0"
LOCKS = Path(__file__).with_name("locks")
NOT_ON_LINUX_ARM = "platform_machine != 'aarch64'"  # tensorflow-addons has no wheel for it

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
# Companions such as Keras often follow a TensorFlow release by some days.
_GRACE = timedelta(days=30)


@dataclass(frozen=True)
class Request:
    """What to resolve, and the last day whose uploads count."""

    requirements: tuple[str, ...]
    cutoff: str | None = None


@dataclass(frozen=True)
class Recipe:
    """An environment to build. `lock` holds for the first of `pythons`; with another, `request` is resolved.

    `request` is a function because it may ask the package index, which a cached or locked build must not need.
    """

    name: str
    pythons: tuple[str, ...]
    request: Callable[[], Request]
    size: str = "up to 2.5 GB"

    @property
    def lock(self) -> Path:
        return LOCKS / f"{self.name}.txt"

    def locked(self, machine: str | None = None) -> list[str]:
        """The lock's pins for this kind of machine, or for another. Empty if there is no lock."""
        lines = self.lock.read_text(encoding="utf-8").splitlines() if self.lock.exists() else []
        system = {"python_version": self.pythons[0], "platform_machine": machine or platform.machine()}
        pins = [line.partition("; ") for line in lines if line and not line.startswith("#")]
        return [pin for pin, _, marker in pins if not marker or Marker(marker).evaluate(system)]


def locked_versions() -> list[str]:
    return sorted((lock.stem.removeprefix("tf-") for lock in LOCKS.glob("tf-[0-9]*.txt")), key=Version)


def tensorflow_recipe(text: str) -> Recipe:
    version = spelled_plainly(parse_version(text) or find_release("tensorflow", text).version)
    if version.major != 2:
        raise TpucasesError(f"TensorFlow {text} is not a 2.x release. Try one of {', '.join(locked_versions())}.")
    pythons, addons = _ERAS[max(first for first in _ERAS if first <= version.minor)]
    return Recipe(f"tf-{version}", pythons, lambda: _contemporaries(version, addons))


def _contemporaries(version: Version, addons: str) -> Request:
    tensorflow = find_release("tensorflow", str(version))
    releases = [tensorflow, find_release("tensorflow-addons", addons)]
    requirements = [
        f"tensorflow=={version}",
        f"tensorflow-addons=={addons}; python_version < '3.12' and {NOT_ON_LINUX_ARM}",
    ]
    if tf_keras := _tf_keras_for(version):
        releases.append(tf_keras)
        requirements.append(f"tf-keras=={tf_keras.version}")
    dates = [release.published for release in releases if release.published]
    # A mirror may give no upload dates, and uv would then exclude every file.
    cutoff = (max(dates) + _GRACE).date().isoformat() if dates else None
    return Request(tuple(requirements), cutoff)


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
