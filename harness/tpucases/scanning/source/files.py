"""One of the user's files, and the group with which it runs."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

from ...base.files import shown_name
from ..result import Unread
from .supplied import ANY
from .uses import Program, Spot, Use


@dataclass(eq=False)
class Group:
    """Files that import one another, and so run in one process."""

    files: list["File"]
    legacy_keras: bool = False
    keras_on_jax: bool = False
    patched: set[str] = field(default_factory=set)  # in the spelling of `plainly`
    imported: set[tuple[str, ...]] = field(default_factory=set)  # each module that an import statement passes
    starred: set[str] = field(default_factory=set)  # the words that a file may take from another's `*`

    def set_variable(self, name: str, value: str) -> None:
        self.legacy_keras |= name == "TF_USE_LEGACY_KERAS" and value in ("1", "true", "True", ANY)
        self.keras_on_jax |= (name, value) == ("KERAS_BACKEND", "jax")


@dataclass(eq=False)
class File:
    path: Path  # as the user gave it
    is_given: bool = False  # itself, and not through a folder or an import
    is_named: bool = False  # itself or through a folder
    is_imported: bool = False
    programs: list[Program] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    uses: list[tuple[Use, list[Spot]]] = field(default_factory=list)  # of a framework's names
    library_uses: list[tuple[Use, list[Spot]]] = field(default_factory=list)  # of those of Transformers and diffusers
    lent: set[str] = field(default_factory=set)  # the names that other files take from it
    group: Group = field(init=False)

    @functools.cached_property
    def name(self) -> str:
        return shown_name(self.path)

    @property
    def is_alone(self) -> bool:
        return len(self.group.files) == 1

    def may_lend(self, word: str) -> bool:
        """Whether code that is elsewhere, or that could not be read, may use this name of the file's."""
        is_starred = self.is_imported and (word in self.group.starred or word == "*")
        return word in self.lent or is_starred or bool(self.unread) or self.path.name == "__init__.py"

    def __post_init__(self) -> None:
        self.group = Group([self])
        for name in ("TF_USE_LEGACY_KERAS", "KERAS_BACKEND"):
            self.group.set_variable(name, os.environ.get(name, ""))


def unite(one: Group, other: Group) -> None:
    if one is not other:
        small, large = sorted((one, other), key=lambda group: len(group.files))
        large.files += small.files
        large.legacy_keras |= small.legacy_keras
        large.keras_on_jax |= small.keras_on_jax
        for file in small.files:
            file.group = large
