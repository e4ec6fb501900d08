"""What to write in place of a name that a release lacks, or of an op that a TPU refuses.

tables/ holds the advice, and to_paste/ the code that goes with it. That code is read, never imported. Each entry is
tried by tests/advice/: by a trial with its key, or as old code that `scan --fix` rewrites.
"""

import functools
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

TO_PASTE = Path(__file__).with_name("to_paste")


class Rewrite(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What `scan --fix` does.

    `arguments` lists the old parameters, in their order. A call that gives any other is left to a person, and so is a
    use that is no call. Without it, the arguments mean the same and are not looked at.

        old=new   the keyword is renamed        |    those after it have moved, and so are named
        old=      the argument is deleted       *    those after it may not be given by position
        _         given by position only        **   any other keyword stays
    """

    to: str = ""  # a name in full, or the word for a method or a keyword. A keyword with none is deleted.
    arguments: str | None = None
    adds: str = ""  # such as "axis=-1", for each default that has changed
    by: str = ""  # a module of scanning/fixing/rewrites/, for what these cannot say
    note: str = ""  # how the code then behaves differently
    notes: dict[str, str] = {}  # the same, for code in which this regular expression is found


class Advice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a file in tables/."""

    text: str  # for names it begins with what to write, in backticks
    # The old names, as the scan normalises them. `*` matches anything, dots too.
    names: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()  # in place of `names`. `*` matches anything, and the first entry that fits wins.
    members: str = ""  # the words that `$` stands for. `old=new` is one word in `names`, and the other elsewhere.
    paste: str | None = None  # a file of to_paste/
    needs: tuple[str, ...] = ()  # the names without which the advice does not hold
    rewrite: Rewrite | None = None  # only if there is one safe answer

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
        rewrite = self.rewrite and msgspec.structs.replace(
            self.rewrite, to=self.rewrite.to.replace("$", new), note=" ".join(self.rewrite.note.split())
        )
        return msgspec.structs.replace(self, text=text, needs=tuple(needs), rewrite=rewrite)


def advice_for_op(op: str) -> Advice | None:
    """For an op such as "CTCLoss", if there is any better than its case's own fix."""
    fitting = (one for one in table().values() if any(fnmatchcase(op, pattern) for pattern in one.ops))
    return next(map(Advice.filled_in, fitting), None)


def advice_for_name(name: str) -> Advice | None:
    found = entry_for(name)
    return table()[found[0]].filled_in(found[1]) if found else None


def is_listed(name: str) -> bool:
    """Itself, and not by a pattern."""
    return name in _covered()


@functools.lru_cache(maxsize=2**12)
def entry_for(name: str) -> tuple[str, str] | None:
    """The key of the most specific entry, and the member. A name beats a pattern, and a long pattern a short one."""
    covered = _covered()
    if name in covered:
        return covered[name]
    # The first test spares fnmatch most of the patterns, each of which it would have to compile.
    likely = (one for one, longest in _patterns().items() if longest in name)
    best = max((one for one in likely if fnmatchcase(name, one)), key=len, default=None)
    return covered[best] if best else None


@functools.cache
def table() -> dict[str, Advice]:
    files = sorted(Path(__file__).with_name("tables").glob("*.toml"))
    return msgspec.toml.decode(b"\n".join(map(Path.read_bytes, files)), type=dict[str, Advice])


@functools.cache
def _patterns() -> dict[str, str]:
    """Each with its longest plain part."""
    return {one: max(one.split("*"), key=len) for one in _covered() if "*" in one}


@functools.cache
def _covered() -> dict[str, tuple[str, str]]:
    return {
        name.replace("$", member): (key, member)
        for key, entry in table().items()
        for member in entry.renamings()
        for name in entry.names
    }
