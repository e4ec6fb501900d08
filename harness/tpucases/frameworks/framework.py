"""What the harness must know of a framework, and refusing a release that is too old before anything is installed."""

import contextlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..base.errors import BrokenEnvironmentError, CompilerUnavailableError, TpucasesError
from ..base.terminal import notice
from ..catalog.case import FRAMEWORK_TITLES
from ..environments.building import build, build_layer, existing_python
from ..environments.compilers import Compiler
from ..environments.packages import import_path, installed_packages
from ..environments.pins import parse_pin
from ..environments.recipes import Recipe, locked_versions
from ..environments.releases import parse_version
from ..in_env.versions import Oldest
from ..machine import Target, compiler_allowed, require_compilable, require_compiler_host


@dataclass(frozen=True)
class Releases:
    """A framework's releases, each of which can be built into an environment."""

    package: str
    flag: str  # the option that names one, without its dashes
    default: str
    recipe: Callable[[str], Recipe]
    oldest_rehearsed: str  # of those that are built for a script which asks for an older one

    def locked(self) -> list[str]:
        return locked_versions(self.flag)

    def python(self, python: str | Path | None = None, version: str | None = None, pins: Sequence[str] = ()) -> Path:
        """The interpreter that `--python`, the version's flag and `--with` select, built first if need be."""
        title, flag = FRAMEWORK_TITLES[self.package], f"--{self.flag}"
        if python is not None:
            if version or pins:
                raise TpucasesError(f"--python names an existing environment, so it cannot go with {flag} or --with.")
            return existing_python(Path(python).expanduser())
        if version is None:
            if not pins and importlib.util.find_spec(self.package):
                return Path(sys.executable)
            version = self.default
            why = "--with applies to a built environment" if pins else f"This Python has no {title}"
            notice(f"{why}: using {title} {version} in an environment of its own. {flag} chooses another version.")
        for pin in pins:  # before a build is spent on a mistyped one
            parse_pin(pin)
        base = build(self.recipe(version))
        return (build_layer(base, pins) if pins else base).python


@dataclass(frozen=True)
class Framework:
    name: str  # of its package, and of its folder under in_env/
    releases: Releases
    recorded_packages: tuple[str, ...]
    device_variables: Callable[[Target, Path | None], dict[str, str]]  # given the environment's libtpu
    needs_fresh_interpreter: Callable[[Mapping[str, str]], bool]  # given a case's `ENV`
    in_a_script: str  # a pattern that shows that a script reaches its TPU through this framework
    probed: tuple[str, ...]  # the modules that `doctor` imports
    companions: tuple[str, ...]  # and the packages that it imports if they are installed
    # Given an interpreter, and whether to install: the compiler for its programs. None if that is not installed yet.
    compiler_for: Callable[[Path, bool], Compiler | None]
    distributions: tuple[str, ...]  # the packages that install it
    oldest_for_virtual_tpu: Oldest
    oldest_for_check: Oldest
    rig: str  # the class that a standalone reproducer carries
    rig_modules: tuple[str, ...] = ("rig",)  # which hold it and what it uses
    default_device: str = "cpu"  # the device that its cases take on a machine with no accelerator
    compiler_recipe: Recipe | None = None  # what `--device=tpu-compiler` needs, where a release's own will not do
    compiler_devices: tuple[str, ...] = ("tpu-compiler",)  # those that meet a case's need of the TPU compiler
    # For a framework that loads libtpu itself. Given a version and pins: the built interpreter that has both.
    with_libtpu: Callable[[str, Sequence[str]], Path] | None = None
    # By the rig's name for it: a path in another environment, which is built for the first case that asks for it.
    # Each function is given the minor version of the check's Python, such as "3.12".
    lent: Mapping[str, Callable[[str], Path]] = field(default_factory=dict)
    # For each chip that some releases do not know: the first that does, or None if none does.
    first_with_chip: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return FRAMEWORK_TITLES[self.name]

    def chip_refusal(self, chip: str, version: str | None = None) -> str:
        """Empty if that release knows the chip. With no version, empty if any does."""
        first, found = self.first_with_chip.get(chip, "0"), parse_version(version or "")
        if first is None:
            return f"No release of {self.title} runs on a TPU {chip}."
        if found and Version(found.base_version) < Version(first):
            return f"{self.title} {version} does not know the TPU {chip}, which came with {first}."
        return ""

    def compiler(self, python: Path) -> Compiler:
        """The TPU compiler for this interpreter, installed if need be. CompilerUnavailableError says why not."""
        require_compiler_host()
        compiler = self.compiler_for(python, True)
        assert compiler is not None
        return compiler

    def installed_compiler(self, python: Path) -> Compiler | None:
        """The same, but only if there is no install to wait for."""
        try:
            require_compiler_host()
        except CompilerUnavailableError:
            return None
        return self.compiler_for(python, False)


def require_recent(framework: Framework, oldest: Oldest, version: str | None, pins: Sequence[str] = ()) -> None:
    """Refuse an environment that is yet to be built, by the version's flag and `--with`."""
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
    """Refuse a chip that is unknown to this version, to the one in `python`, or to the compiler if it is asked for."""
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
    """Refuse the environment with this import path, if all of these that it has are too old for the virtual TPU."""
    refusals = [
        framework.oldest_for_virtual_tpu.refusal(found.version)
        for framework in frameworks
        for name in framework.distributions
        for found in importlib.metadata.distributions(name=name, path=path)
    ]
    if refusals and all(refusals):
        raise BrokenEnvironmentError(refusals[0])
