"""The full names that a piece of code may stand for."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

CALL = "()"  # a part of a name: what comes after it belongs to the call's result
KERAS_TENSOR, KERAS_VARIABLE = "KerasTensor", "Variable"  # what a call may be given, as in `tf.abs(KerasTensor)`
RATE = "lr"  # the one attribute of an instance that is known to be gone
OLD_RESET = "reset_states"  # the one method of a subclass that Keras is known to call no longer
EACH = "[]"  # after an attribute's name: an item of it
_MOST_PARTS, _MOST_MEANINGS = 24, 8
_KERAS = re.compile(
    r"^(tf_keras|tensorflow(\.compat\.v[12]|\.python)?\.keras|tensorflow(?=\.(optimizers|losses|metrics|initializers)\b))\b"
)
_MODEL = re.compile(r"keras(\.models)?\.(Model|Sequential)")
_MAKES_A_MODEL = re.compile(r"keras\.(models\.(load_model|clone_model|model_from_json)|applications(\.\w+)?\.[A-Z]\w+)")
_OF_A_MODEL = {"optimizer": ("optimizers", "Optimizer"), f"metrics{EACH}": ("metrics", "Metric")}


class Meaning(NamedTuple):
    """One full name that an expression may stand for, such as `tensorflow.keras.backend.mean` for `K.mean`."""

    parts: tuple[str, ...]  # a relative import's first part is its dots
    imported: int = 1  # how many of them must be importable
    unguarded: int = _MOST_PARTS  # how many at the end were added after an import or alias that was under a guard
    by_star: bool = False
    own: frozenset[str] = frozenset()  # for an instance of the user's subclass, what that defines itself

    def extended(self, *more: str) -> "Meaning":
        return Meaning((*self.parts, *more), self.imported, self.unguarded + len(more), self.by_star)


# Empty where it may also be something else, such as a local variable.
Meanings = frozenset[Meaning]
OTHER: Meanings = frozenset()


@functools.lru_cache(maxsize=2**14)
def plainly(name: str) -> str:
    """One spelling for each of the ways to Keras."""
    return _KERAS.sub("keras", name.replace("tensorflow.compat.v2", "tensorflow"))


@functools.lru_cache(maxsize=2**12)
def plain_names(meanings: Meanings) -> list[str]:
    """As in `keras.Model().fit`."""
    return [plainly(".".join(one.parts)).replace(f".{CALL}", CALL) for one in meanings]


def keras_root(parts: tuple[str, ...]) -> tuple[str, ...]:
    """The way to Keras that this name takes, such as `tensorflow.compat.v1.keras`. Empty if it is not of Keras."""
    return next((parts[: at + 1] for at, part in enumerate(parts[:4]) if part in ("keras", "tf_keras")), ())


def is_model(parts: tuple[str, ...]) -> bool:
    return bool(_MODEL.fullmatch(plainly(".".join(parts))))


def instances(meanings: Meanings) -> Meanings:
    return meanings if all(one.parts[-1] == CALL for one in meanings) else OTHER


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
    if any(part in one.own for one in meanings):
        return OTHER
    return frozenset(_instance(meaning, part) or meaning.extended(part) for meaning in meanings)


def _instance(meaning: Meaning, part: str) -> Meaning | None:
    """What Keras is known to return or hold, such as a model's optimizer."""
    parts, name = meaning.parts, plainly(".".join(meaning.parts))
    made: tuple[str, ...] | None = None
    if (part == CALL and _MAKES_A_MODEL.fullmatch(name)) or (part, name) == (
        "model",
        f"keras.callbacks.Callback.{CALL}",
    ):
        made = ("Model",)
    elif parts[-1] == CALL and is_model(parts[:-1]):
        made = _OF_A_MODEL.get(part)
    return Meaning((*keras_root(parts), *made, CALL), 1, meaning.unguarded) if made and keras_root(parts) else None
