"""What a scan found."""

from typing import Any, Literal

import msgspec

from ..catalog.case import FRAMEWORK_TITLES
from ..in_env.versions import release

# A package is installed, and does not import. A stub is there, and only raises.
Kind = Literal["name", "package", "stub", "method", "override", "attribute", "keyword", "argument"]
_LACK = {
    "name": "is missing on",
    "method": "is missing on",
    "attribute": "is missing on",
    "override": "is defined here, and never called on",
    "package": "does not import with",
    "stub": "only raises an error on",
    "keyword": "is refused on",
    "argument": "is refused on",
}
TITLES = {**FRAMEWORK_TITLES, "transformers": "Transformers", "diffusers": "diffusers"}


class Absence(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of a name that a release lacks."""

    name: str  # in full. A keyword is written as in keras.optimizers.Adam(lr=).
    kind: Kind
    framework: str
    version: str  # the one that lacks it
    last_version: str | None  # of those recorded, the newest that has it
    first_version: str | None
    replacement: str | None
    replacement_is_tested: bool
    code: str | None  # to paste
    case: str | None

    def sentence(self) -> str:
        if self.last_version is None:
            history = "No recorded version has it."
        elif self.first_version and release(self.first_version) > release(self.version):
            history = f"It is newer: first recorded in {self.first_version}."
        else:
            history = f"Last recorded in {self.last_version}."
        return f"{self.name} {_LACK[self.kind]} {TITLES[self.framework]} {self.version}. {history}"


class Missing(Absence, frozen=True, kw_only=True):
    file: str
    line: int
    column: int
    cell: int | None  # in a notebook, whose lines count from each cell's top
    always_runs: bool  # whether it stands in no function, branch or loop


class Fixed(msgspec.Struct, frozen=True, kw_only=True):
    """A missing name that was rewritten. Its place is the one that it had before."""

    name: str
    file: str
    line: int
    column: int
    cell: int | None
    now: str  # what stands in its place. Empty if it was deleted.
    note: str | None  # how the code behaves differently


class Guarded(msgspec.Struct, frozen=True):
    """A missing name that the code is ready for."""

    name: str
    file: str
    line: int
    column: int
    cell: int | None


class Unread(msgspec.Struct, frozen=True):
    """A file or a cell that could not be scanned."""

    reason: str
    file: str
    line: int | None = None
    column: int | None = None
    cell: int | None = None


class Scan(msgspec.Struct, frozen=True, kw_only=True):
    """What `tpucases.scan` returns. It prints as the command's answer does."""

    missing: list[Missing]
    all_names_exist_on: dict[str, list[str]]  # by framework, of the versions that have a baseline
    also_on_earlier: dict[str, list[str]]  # of those that are recorded and have none
    rehearse: list[str]  # a command for each of the ways to run the code as it is
    tf_keras_serves: bool | None  # None where the question does not arise
    guarded: list[Guarded]
    unread: list[Unread]
    checked_against: dict[str, str]
    files: int
    names_checked: int
    notes: list[str]  # what was not checked, and what an existing name hides
    fixed: list[Fixed] = []  # the rest of the answer is about the code with these changes
    check: str | None = None  # the command that rehearses the rewritten code
    written: list[str] | None = None  # the files that were rewritten. None if that was not asked for.
    patch: str | None = None  # the changes, if they were asked for as a patch

    @property
    def status(self) -> int:
        return 1 if self.missing or self.patch else 3 if self.unread else 0

    def to_dict(self) -> dict[str, Any]:
        """What `tpucases scan --json` prints."""
        return dict(msgspec.to_builtins(self))

    def __repr__(self) -> str:
        from .display import as_text

        return as_text(self)
