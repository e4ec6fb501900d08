"""What `explain` found, as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from ..names.answer import Absence

Role = Literal["cause", "alternative", "consequence", "also"]


class Seen(NamedTuple):
    """One baseline's record of a case."""

    tensorflow: str | None  # None for another framework's case
    keras: str | None
    evidence: str
    broken: str
    fixed: str
    error: str
    version: str = ""  # of the case's framework


class Match(NamedTuple):
    """A case that fits the log.

    `role` is `cause` for the first match, `alternative` for another cause of the same message, `consequence` for a
    message that usually follows from another failure, and `also` for any other known message in the log.
    """

    case: str
    role: Role
    line: str
    title: str
    cause: str
    fix: str
    diff: list[str]  # of the case's own `broken` and `fixed`
    tell_apart: str | None
    unconfirmed: str | None
    documented_only: bool
    seen: list[Seen]  # on the log's version
    reproduced_on: list[str]
    reproduce: str | None
    sources: tuple[str, ...]
    framework: str = "tensorflow"  # the one that the case is written in
    code: str | None = None  # the fixed program, to paste
    change: tuple[str, ...] = ()  # the lines that the fix takes out of that program, and puts in


class Guess(NamedTuple):
    """A case that does not match, but shares words with the log's error."""

    case: str
    title: str


@dataclass(frozen=True, repr=False)
class Answer:
    matches: list[Match]
    tensorflow: str | None = None  # the version that the log names
    search_for: str | None = None  # with no match, or with one that may hide the real error
    counts_roots: bool = False  # whether the log says "N root error(s) found"
    framework: str | None = None  # the one that printed the log
    version: str | None = None  # of that framework
    elsewhere: str | None = None  # where to look, if all that was found wraps or follows the real error
    guesses: list[Guess] = field(default_factory=list)
    missing: Absence | None = None  # the attribute or module that the error is about

    def __bool__(self) -> bool:
        return bool(self.matches)

    def to_dict(self) -> dict[str, Any]:
        """What `tpucases explain --json` prints."""
        return {
            "matches": [{**match._asdict(), "seen": [seen._asdict() for seen in match.seen]} for match in self.matches],
            "tensorflow": self.tensorflow,
            "search_for": self.search_for,
            "framework": self.framework,
            "version": self.version,
            "elsewhere": self.elsewhere,
            "guesses": [guess._asdict() for guess in self.guesses],
            "missing": msgspec.to_builtins(self.missing),
        }
