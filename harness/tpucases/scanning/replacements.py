"""What to write in place of a name that a newer TensorFlow, Keras or JAX lacks. replacements.toml holds the advice."""

import fnmatch
import functools
from pathlib import Path

import msgspec

_DATA = Path(__file__).with_suffix(".toml")
_TO_PASTE = Path(__file__).with_name("to_paste")


class Replacement(msgspec.Struct, frozen=True):
    text: str  # begins with what to write
    code: str | None  # to paste, where no one name would do
    needs: tuple[str, ...]  # the advice holds on a version that has all of these names


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table of replacements.toml, whose first lines explain the fields."""

    names: tuple[str, ...]
    text: str
    members: str = ""
    code: str | None = None
    needs: tuple[str, ...] = ()

    def renamings(self) -> dict[str, str]:
        """What `$` stands for in an old name, and what in the advice for that name."""
        return {one.partition("=")[0]: one.rpartition("=")[2] for one in self.members.split() or [""]}

    def replacement(self, member: str) -> Replacement:
        code = (_TO_PASTE / self.code).read_text(encoding="utf-8") if self.code else None
        new = self.renamings()[member]
        needs = tuple(name.replace("$", new) for name in self.needs)
        return Replacement(" ".join(self.text.replace("$", new).split()), code, needs)


@functools.cache
def entries() -> dict[str, Entry]:
    return msgspec.toml.decode(_DATA.read_bytes(), type=dict[str, Entry])


@functools.cache
def _covered() -> dict[str, tuple[str, str]]:
    return {
        name.replace("$", member): (key, member)
        for key, entry in entries().items()
        for member in entry.renamings()
        for name in entry.names
    }


def entry_for(name: str) -> tuple[str, str] | None:
    """The key of the most specific entry, and the member. A name beats a pattern, and a long pattern a short one."""
    covered = _covered()
    if name in covered:
        return covered[name]
    # The first test spares fnmatch most of the patterns, each of which it would have to compile.
    likely = (one for one in covered if "*" in one and all(part in name for part in one.split("*")))
    best = max((one for one in likely if fnmatch.fnmatchcase(name, one)), key=len, default=None)
    return covered[best] if best else None


def replacement_for(name: str) -> Replacement | None:
    found = entry_for(name)
    return entries()[found[0]].replacement(found[1]) if found else None
