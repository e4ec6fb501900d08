"""The TensorFlow and Flax names that libraries have dropped. scripts/record_libraries.py writes the table."""

import functools
import lzma
from pathlib import Path

import msgspec

TABLE = Path(__file__).with_name("libraries.json.xz")
LIBRARIES = ("transformers", "diffusers")


class Dropped(msgspec.Struct, frozen=True):
    at: int  # the index of the first part that is gone
    last_version: str
    gone_in: str
    newest: str  # that was checked


class Library(msgspec.Struct):
    last_version: str
    gone_in: str
    newest: str
    names: dict[str, list[str]]  # by module, its names and submodules that are gone
    modules: list[str]  # those above that are gone themselves, though not for TensorFlow's or Flax's sake


def dropped(parts: tuple[str, ...]) -> Dropped | None:
    """None for a name that is still there, never was, or has nothing to do with TensorFlow and Flax."""
    if not parts or parts[0] not in LIBRARIES:
        return None
    library = _libraries()[parts[0]]
    for at in range(1, len(parts)):
        if parts[at] in library.names.get(".".join(parts[:at]), ()):
            first = next((index for index in range(1, at) if ".".join(parts[: index + 1]) in library.modules), at)
            return Dropped(first, library.last_version, library.gone_in, library.newest)
    return None


@functools.cache
def _libraries() -> dict[str, Library]:
    return msgspec.json.decode(lzma.decompress(TABLE.read_bytes()), type=dict[str, Library])
