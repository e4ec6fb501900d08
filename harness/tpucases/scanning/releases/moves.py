"""Names that have only moved. scripts/record_moves.py writes the table, from real environments."""

import functools
from pathlib import Path

import msgspec

TABLE = Path(__file__).with_name("moves.json")
REQUIRED = "required"  # in place of the new default, for a parameter that no longer has one


class Move(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """On an old release the two names were one object, and the default release has only the new one."""

    to: str
    seen_on: str  # the last such version of TensorFlow or JAX. Standalone Keras 2.3.1 counts as TensorFlow 2.1.0.
    positional: int | None = None  # how many leading arguments still mean the same. None if all do.
    defaults: dict[str, tuple[str, str]] = {}  # by parameter, the old and the new one, where they differ


def move_of(name: str) -> Move | None:
    """For a name in full, such as `tensorflow.log`."""
    entry = _entries().get(name)
    return None if entry is None else msgspec.json.decode(entry, type=Move)


@functools.cache
def _entries() -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, msgspec.Raw])
