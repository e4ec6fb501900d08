"""The full names that a piece of code may stand for."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

CALL = "()"  # a part of a name: what comes after it belongs to the call's result
_MOST_PARTS, _MOST_MEANINGS = 24, 8
_KERAS = re.compile(
    r"^(tf_keras|tensorflow(\.compat\.v[12]|\.python)?\.keras|tensorflow(?=\.(optimizers|losses|metrics|initializers)\b))\b"
)


class Meaning(NamedTuple):
    """One full name that an expression may stand for, such as `tensorflow.keras.backend.mean` for `K.mean`."""

    parts: tuple[str, ...]  # a relative import's first part is its dots
    imported: int = 1  # how many of them must be importable
    unguarded: int = _MOST_PARTS  # how many at the end were added after an import or alias that was under a guard
    by_star: bool = False

    def extended(self, *more: str) -> "Meaning":
        return Meaning((*self.parts, *more), self.imported, self.unguarded + len(more), self.by_star)


# Empty where it may also be something else, such as a local variable.
Meanings = frozenset[Meaning]
OTHER: Meanings = frozenset()


def plainly(name: str) -> str:
    """One spelling for each of the ways to Keras."""
    return _KERAS.sub("keras", name.replace("tensorflow.compat.v2", "tensorflow"))


def joined(each: Iterable[Meanings]) -> Meanings:
    found: set[Meaning] = set()
    for meanings in each:
        found |= meanings
        if not meanings or len(found) > _MOST_MEANINGS:
            return OTHER
    return frozenset(found)


@functools.lru_cache(maxsize=2**14)
def extended(meanings: Meanings, part: str) -> Meanings:
    """A result is followed to its methods, and no further."""
    if any(len(one.parts) >= _MOST_PARTS or CALL in one.parts[: None if part == CALL else -1] for one in meanings):
        return OTHER
    return frozenset(meaning.extended(part) for meaning in meanings)
