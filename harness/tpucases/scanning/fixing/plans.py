"""What to write in place of a name that a release lacks: from the table of advice, or else from that of moves."""

import dataclasses
import functools

from ...advice import Rewrite, advice_for_name
from ..full_names import KERAS_TENSOR, keras_root, plainly
from ..releases.absences import has_all, recorded_move, written
from ..releases.lookup import Lack
from ..releases.moves import REQUIRED, Move
from ..releases.table import Names

Parts = tuple[str, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    lack: Lack
    rewrite: Rewrite
    names: Names
    new: tuple[Parts, ...] = ()  # the ways to the new name, the nearest to the old one first. Empty for a word.
    move: Move | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it holds however the name is used."""
        return self.rewrite.arguments is None

    @functools.lru_cache(maxsize=2**12)  # noqa: B019 - a plan is kept anyway
    def description(self, keywords: Parts) -> tuple[str, str, str]:
        """For a call with these keywords: the old name, what takes its place, and all that behaves differently."""
        rewrite = self.rewrite
        if self.new:
            now = written(".".join(self.new[0]))
        else:
            now = f"{rewrite.to}=" if rewrite.to and self.lack.kind == "keyword" else rewrite.to
        notes = [rewrite.note]
        for word, (old, new) in self.move.defaults.items() if self.move else ():
            today = "and now it must be given" if new == REQUIRED else f"and is now {new}"
            notes += [] if word in keywords else [f"The default of `{word}` was {old}, {today}."]
        return self.lack.name, now, " ".join(filter(None, notes))


@functools.lru_cache(maxsize=2**12)
def plan_for(lack: Lack, names: Names) -> Plan | None:
    advice = advice_for_name(plainly(lack.name))
    if lack.kind not in ("name", "stub") and lack.keyword != KERAS_TENSOR:
        return Plan(lack, advice.rewrite, names) if advice and advice.rewrite and _holds(advice.needs, names) else None
    if lack.meaning.parts[:2] == ("tensorflow", "python"):  # a Keras of its own, which does not mix with the public one
        return None
    if advice and advice.rewrite:
        plan = Plan(lack, advice.rewrite, names)
    elif move := recorded_move(lack, names):
        plan = Plan(lack, Rewrite(move.to, note=_note_on(move.to)), names, move=move)
    else:
        return None if advice else _of_an_attribute(lack, names)
    new = _ways_to(tuple(plan.rewrite.to.split(".")), lack.meaning.parts, names)
    return dataclasses.replace(plan, new=new) if new else None


def _of_an_attribute(lack: Lack, names: Names) -> Plan | None:
    """`Rescaling.from_config` goes where `Rescaling` does."""
    *owner, attribute = lack.meaning.parts
    if lack.kind != "name" or len(owner) <= lack.at:
        return None
    plan = plan_for(lack._replace(meaning=lack.meaning._replace(parts=tuple(owner))), names)
    ways = [(*way, attribute) for way in plan.new] if plan and plan.is_plain else []
    new = tuple(way for way in ways if names.find(way).lacking is None)
    return dataclasses.replace(plan, lack=lack, new=new, move=None) if plan and new else None


def _holds(needs: Parts, names: Names) -> bool:
    """A keyword or a method of Keras is the same on any backend."""
    return has_all(names, needs) or has_all(names, map(plainly, needs))


def _ways_to(new: Parts, old: Parts, names: Names) -> tuple[Parts, ...]:
    """`keras` and `tf.keras` are one, unless the second is tf-keras."""
    ways = [new]
    if root := keras_root(new):
        roots = [keras_root(old)] if keras_root(old) and "contrib" not in old else []
        if old[0] != "tf_keras":
            roots += [root] if names.release.legacy_keras else [("tensorflow", "keras"), ("keras",)]
        ways = [(*one, *new[len(root) :]) for one in roots]
    if old[:3] == ("tensorflow", "compat", "v2") and new[0] == "tensorflow":
        ways.append((*old[:3], *new[1:]))
    found = ((way, names.find(way).value) for way in dict.fromkeys(ways) if way != old)
    return tuple(way for way, value in found if value is not None and not names.is_stub(value))


def _note_on(new: str) -> str:
    """A layer that had several old names behaves as differently under each."""
    advice = advice_for_name(f"keras.layers.experimental.preprocessing.{new.rpartition('.')[2]}")
    return advice.rewrite.note if advice and advice.rewrite and ".layers." in new else ""
