"""The release that a scan checks against: from the table if it is there, or else by asking its own environment."""

import contextlib
import functools
import hashlib
import importlib.metadata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from ...base.errors import TpucasesError
from ...base.files import PACKAGE, cache_folder, write_atomically
from ...base.progress import working
from ...catalog.case import FRAMEWORK_TITLES
from ...environments.building import build
from ...environments.fingerprint import of_environment
from ...environments.recipes import bare_jax_recipe
from ...environments.releases import parse_version
from ...frameworks import JAX, Framework
from ...in_env.name_recorder.messages import RecordNames
from ...processes import Child, SilenceError
from ...processes.child import broken_environment, import_timeout
from ...processes.variables import CPU_ONLY, check_variables
from .table import ROOTS, Names, Release, Space, packed, recorded, unpacked

_SECONDS = 300  # besides the import


class Target(Protocol):
    """Gives a release's names, as they are with or without TF_USE_LEGACY_KERAS."""

    def __call__(self, legacy_keras: bool = False) -> Names: ...


def of_version(framework: Framework, version: str | None, pins: Sequence[str], say: Callable[[str], None]) -> Target:
    wanted = version or framework.releases.default
    rows = [one for one in _rows(framework) if parse_version(one.release.version) == parse_version(wanted)]
    if rows and not pins:
        return Recorded(rows)
    if framework is JAX and not pins:
        return _from_environment(framework, build(bare_jax_recipe(wanted)).python, say)
    return _from_environment(framework, framework.releases.python(None, wanted, pins), say)


def of_interpreter(framework: Framework, python: Path, path: list[str], say: Callable[[str], None]) -> Target | None:
    """Of the interpreter with this import path. None if the framework is not installed there."""
    installed = {
        root: found.version
        for root in ROOTS[framework.name]
        for name in (framework.distributions if root == framework.name else [root])
        for found in [*importlib.metadata.distributions(name=name, path=path)][:1]
    }
    if framework.name not in installed:
        return None
    rows = [one for one in _rows(framework) if _is_same(one, installed)]
    return Recorded(rows) if rows else _from_environment(framework, python, say)


def of_recorded(names: Names) -> Target:
    return Recorded([one for one in recorded() if one.release.versions == names.release.versions])


def _rows(framework: Framework) -> list[Names]:
    return [one for one in recorded() if one.release.framework == framework.name]


def _is_same(names: Names, installed: dict[str, str]) -> bool:
    """tensorflow-estimator has no version of its own to record, and nor has a package that does not import."""
    versions = names.release.versions
    return all(
        names.has_package(root) and versions.get(root) in (version, "", None) for root, version in installed.items()
    )


class Recorded(NamedTuple):
    """A target that is in the table, and so needs no process."""

    rows: list[Names]

    def __call__(self, legacy_keras: bool = False) -> Names:
        return next((one for one in self.rows if one.release.legacy_keras == legacy_keras), self.rows[0])


def _from_environment(framework: Framework, python: Path, say: Callable[[str], None]) -> Target:
    asked = functools.cache(lambda legacy: _names_in(python, framework.name, legacy, say))
    return lambda legacy_keras=False: asked(legacy_keras and asked(False).has_package("tf_keras"))


def _names_in(python: Path, framework: str, legacy_keras: bool, say: Callable[[str], None]) -> Names:
    """The answer is kept until a package of that environment changes."""
    recorder = [path.read_bytes() for path in sorted((PACKAGE / "in_env/name_recorder").glob("*.py"))]
    key = hashlib.sha256(repr([of_environment(python), framework, legacy_keras, recorder]).encode()).hexdigest()
    path = cache_folder() / "names" / f"{key[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        return unpacked(path.read_bytes())[0]
    with working(say, f"Asking {python} for the names of its {FRAMEWORK_TITLES[framework]} (once)"):
        text = packed([record(python, framework, legacy_keras)])
    with contextlib.suppress(TpucasesError):  # without a cache the answer is the same, only later
        write_atomically({path: text.decode()})
    return unpacked(text)[0]


def record(python: Path, framework: str, legacy_keras: bool) -> tuple[Release, dict[str, Space]]:
    variables = check_variables(on_hardware=False) | CPU_ONLY | {"KERAS_BACKEND": framework, "JAX_PLATFORMS": "cpu"}
    variables |= {"TF_USE_LEGACY_KERAS": str(int(legacy_keras)), "PYTHONHASHSEED": "0"}
    title = FRAMEWORK_TITLES[framework]
    with Child(python, "name_recorder.recorder", variables) as child:
        try:
            found = child.ask(RecordNames(list(ROOTS[framework])), import_timeout() + _SECONDS)
        except SilenceError as silence:
            raise broken_environment(python, silence.output, title, hung=silence.status is None) from None
    if framework not in found.versions:
        raise broken_environment(python, found.broken.get(framework, f"No module named {framework!r}"), title)
    release = Release(framework=framework, versions=found.versions, broken=found.broken, legacy_keras=legacy_keras)
    return release, msgspec.convert(found.spaces, dict[str, Space])
