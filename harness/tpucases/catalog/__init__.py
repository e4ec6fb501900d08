"""The catalogue: cases, as they can be read from their files without running them."""

from .case import CHECKS, Case, Check
from .digest import digest_of
from .pasting import pasteable
from .reader import read_case
from .selection import (
    affecting,
    by_id,
    case_files,
    explaining,
    find,
    load,
    of_framework,
    related,
    runnable,
    search,
    select,
)

__all__ = [
    "CHECKS",
    "Case",
    "Check",
    "affecting",
    "by_id",
    "case_files",
    "digest_of",
    "explaining",
    "find",
    "load",
    "of_framework",
    "pasteable",
    "read_case",
    "related",
    "runnable",
    "search",
    "select",
]
