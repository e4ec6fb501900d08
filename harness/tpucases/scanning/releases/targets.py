"""The release that a scan checks against: from the table if it is there, or else from its own environment."""

import functools
import importlib.metadata
from collections.abc import Callable, Sequence
from pathlib import Path

from ...environments.building import build
from ...environments.recipes import bare_jax_recipe
from ...environments.releases import parse_version
from ...frameworks import JAX, Framework
from ..recording import names_in
from .table import ROOTS, Names, recorded

# Given whether TF_USE_LEGACY_KERAS is set: the release's names.
Target = Callable[[bool], Names]


def of_version(framework: Framework, version: str | None, pins: Sequence[str], say: Callable[[str], None]) -> Target:
    wanted = version or framework.releases.default
    rows = [one for one in _rows(framework) if parse_version(one.release.version) == parse_version(wanted)]
    if rows and not pins:
        return _from_table(rows)
    if framework is JAX and not pins:
        return _from_environment(framework, build(bare_jax_recipe(wanted)).python, say)
    return _from_environment(framework, framework.releases.python(None, wanted, pins), say)


def of_environment(framework: Framework, python: Path, path: list[str], say: Callable[[str], None]) -> Target | None:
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
    return _from_table(rows) if rows else _from_environment(framework, python, say)


def of_recorded(names: Names) -> Target:
    return _from_table([one for one in recorded() if one.release.versions == names.release.versions])


def _rows(framework: Framework) -> list[Names]:
    return [one for one in recorded() if one.release.framework == framework.name]


def _is_same(names: Names, installed: dict[str, str]) -> bool:
    """tensorflow-estimator has no version of its own to record, and nor has a package that does not import."""
    versions = names.release.versions
    return all(
        names.has_package(root) and versions.get(root) in (version, "", None) for root, version in installed.items()
    )


def _from_table(rows: list[Names]) -> Target:
    return lambda legacy: next((one for one in rows if one.release.legacy_keras == legacy), rows[0])


def _from_environment(framework: Framework, python: Path, say: Callable[[str], None]) -> Target:
    asked = functools.cache(lambda legacy: names_in(python, framework.name, legacy, say))
    return lambda legacy: asked(legacy and asked(False).has_package("tf_keras"))
