"""What to write in place of a name that a release lacks, or of an op that a TPU refuses.

table.toml holds the advice, and to_paste/ the code that goes with it. That code is read, never imported.
"""

import functools
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

TO_PASTE = Path(__file__).with_name("to_paste")


class Advice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of table.toml, whose first lines explain the fields."""

    text: str
    names: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    members: str = ""
    paste: str | None = None
    needs: tuple[str, ...] = ()

    @property
    def code(self) -> str | None:
        return (TO_PASTE / self.paste).read_text(encoding="utf-8") if self.paste else None

    def renamings(self) -> dict[str, str]:
        """What `$` stands for in an old name, and what in the advice for that name."""
        return {one.partition("=")[0]: one.rpartition("=")[2] for one in self.members.split() or [""]}

    def filled_in(self, member: str = "") -> "Advice":
        """As a user sees it: on one line, with this member's new name in place of `$`."""
        new = self.renamings()[member]
        text, needs = " ".join(self.text.replace("$", new).split()), (name.replace("$", new) for name in self.needs)
        return msgspec.structs.replace(self, text=text, needs=tuple(needs))


def advice_for_op(op: str) -> Advice | None:
    """For an op such as "CTCLoss", if there is any better than its case's own fix."""
    fitting = (one for one in table().values() if any(fnmatchcase(op, pattern) for pattern in one.ops))
    return next(map(Advice.filled_in, fitting), None)


def advice_for_name(name: str) -> Advice | None:
    found = entry_for(name)
    return table()[found[0]].filled_in(found[1]) if found else None


def entry_for(name: str) -> tuple[str, str] | None:
    """The key of the most specific entry, and the member. A name beats a pattern, and a long pattern a short one."""
    covered = _covered()
    if name in covered:
        return covered[name]
    # The first test spares fnmatch most of the patterns, each of which it would have to compile.
    likely = (one for one in covered if "*" in one and all(part in name for part in one.split("*")))
    best = max((one for one in likely if fnmatchcase(name, one)), key=len, default=None)
    return covered[best] if best else None


@functools.cache
def table() -> dict[str, Advice]:
    return msgspec.toml.decode(Path(__file__).with_name("table.toml").read_bytes(), type=dict[str, Advice])


@functools.cache
def _covered() -> dict[str, tuple[str, str]]:
    return {
        name.replace("$", member): (key, member)
        for key, entry in table().items()
        for member in entry.renamings()
        for name in entry.names
    }
