"""Refuse a release that is too old for a job or a chip, before anything is installed for it."""

import contextlib
import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..base.errors import BrokenEnvironmentError
from ..environments.packages import import_path, installed_packages
from ..environments.releases import parse_version
from ..in_env.versions import Oldest
from ..machine import compiler_allowed
from ..machine.chips import require_compilable
from .framework import Framework


def require_recent(framework: Framework, oldest: Oldest, version: str | None, pins: Sequence[str] = ()) -> None:
    """Of an environment that is yet to be built, from the version's flag and `--with`."""
    if version:
        framework.releases.recipe(version)  # a version that can never be built has a refusal of its own
        if refusal := oldest.refusal(version):
            raise BrokenEnvironmentError(refusal)
    for pin in pins:
        with contextlib.suppress(InvalidRequirement):  # the build refuses it
            wanted = Requirement(pin)
            applies = canonicalize_name(wanted.name) in framework.distributions and wanted.marker is None
            if applies and any(_allows_only_older(one, Version(oldest.version)) for one in wanted.specifier):
                raise BrokenEnvironmentError(oldest.unmet_by(f"--with {wanted.name}{wanted.specifier}"))


def require_chip(
    framework: Framework, chip: str, version: str | None = None, python: Path | None = None, compiler: bool = False
) -> None:
    """Of the release that a flag names, or that an interpreter has; and of the compiler, if that is asked for."""
    if not chip:
        return
    first = framework.first_with_chip.get(chip)
    if first and python:
        version = installed_packages(import_path(python)).get(framework.name)
    if refusal := framework.chip_refusal(chip, version):
        way = f"Choose a later one with --{framework.releases.flag}" if first else "Use JAX, with --jax VERSION"
        raise BrokenEnvironmentError(f"{refusal} {way}, or take an older chip.")
    if compiler_allowed(compiler):
        require_compilable(chip)


def _allows_only_older(specifier: Specifier, oldest: Version) -> bool:
    bound = parse_version(specifier.version.removesuffix(".*"))
    has_a_top = specifier.operator not in ("!=", ">", ">=")
    return has_a_top and bound is not None and bound <= oldest and not specifier.contains(oldest)


def require_recent_on(path: list[str], frameworks: Sequence[Framework]) -> None:
    """Of an environment with this import path: one of these that it has must be able to drive the virtual TPU."""
    refusals = [
        framework.oldest_for_virtual_tpu.refusal(found.version)
        for framework in frameworks
        for name in framework.distributions
        for found in importlib.metadata.distributions(name=name, path=path)
    ]
    if refusals and all(refusals):
        raise BrokenEnvironmentError(refusals[0])
