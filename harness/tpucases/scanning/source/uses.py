"""What is kept of a program: its uses of names, and their places."""

import ast
from typing import NamedTuple

from ..full_names import Meanings
from .guards import Guard


class Place(NamedTuple):
    cell: int | None
    line: int
    column: int


class Use(NamedTuple):
    """What the code does with a name, in one place or in many."""

    meanings: Meanings
    guard: Guard
    is_new: bool  # False for an alias alone, whose own line has already asked for the name
    keywords: tuple[str, ...] | None = None  # None if it is not called
    refused: tuple[str, ...] = ()  # what it is given that Keras 3 refuses
    is_import: bool = False
    unused: str = ""  # the name that an import binds, if nothing in its file needs that import

    def place_in(self, spot: "Spot", keyword: str | None = None) -> Place:
        """That of the keyword, if the call has it, and else that of the name."""
        at = 2 + 2 * self.keywords.index(keyword) if self.keywords and keyword in self.keywords else 0
        return Place(spot[0], *spot[2][at : at + 2])


# One occurrence of a use: its cell, whether it always runs, and the line and column of its name and of each keyword.
# It is a plain tuple, since there are many to make and to send between processes.
Spot = tuple[int | None, bool, list[int]]


class Site(NamedTuple):
    """One occurrence, with its nodes."""

    use: Use
    spot: Spot
    start: ast.AST  # an import statement, or where the dotted name begins
    node: ast.AST  # an import's alias, or the whole dotted name
    call: ast.Call | None = None


class Program(NamedTuple):
    """What is kept of a script or a notebook once its tree is gone."""

    uses: dict[Use, list[Spot]]
    exports: dict[str, Meanings]
    stars: Meanings
    patches: set[Meanings]  # the names that it gives a framework itself
    starred: frozenset[str]  # the words that it may take from an `import *`
