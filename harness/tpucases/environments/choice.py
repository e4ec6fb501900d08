"""The interpreter that the user's options select."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import TpucasesError
from ..base.terminal import notice
from ..catalog.case import FRAMEWORK_TITLES
from .building import build, build_layer, use_named
from .pins import parse_pin
from .recipes import DEFAULT_TENSORFLOW, Recipe, locked_versions, tensorflow_recipe


@dataclass(frozen=True)
class Releases:
    """A framework's releases, each of which can be built into an environment."""

    package: str
    flag: str  # the option that names one, without its dashes
    default: str
    recipe: Callable[[str], Recipe]
    locked: Callable[[], list[str]]

    def python(self, python: str | Path | None = None, version: str | None = None, pins: Sequence[str] = ()) -> Path:
        """The interpreter that `--python`, the version's flag and `--with` select, built first if need be."""
        title, flag = FRAMEWORK_TITLES[self.package], f"--{self.flag}"
        if python is not None:
            if version or pins:
                raise TpucasesError(f"--python names an existing environment, so it cannot go with {flag} or --with.")
            return _existing(Path(python).expanduser())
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


TENSORFLOW_RELEASES = Releases("tensorflow", "tf", DEFAULT_TENSORFLOW, tensorflow_recipe, locked_versions)


def _existing(python: Path) -> Path:
    # A Path drops the "./" that tells a file here from a command.
    found = shutil.which(python / "bin" / "python" if python.is_dir() else python) or shutil.which(python.absolute())
    if found is None:
        raise TpucasesError(f"--python {python}: no such interpreter. Give the path of an environment's bin/python.")
    # Not resolved: a virtual environment's interpreter is a link that must be run under its own name.
    python = Path(os.path.abspath(found))
    use_named(python)
    return python
