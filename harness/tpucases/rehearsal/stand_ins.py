"""The stand-ins that a script was given, and which failures they may have caused."""

from ..catalog import by_id
from .answer import StandIn, line_of

_OF_DATA = frozenset({"values", "count", "shape"})
_SHAPE = frozenset({"shape"})


class StandIns:
    def __init__(self) -> None:
        self._given: dict[object, tuple[StandIn, set[str]]] = {}
        self.lacking = ""  # the first data that the script looked for in vain

    def add(self, one: StandIn, made_up: list[str]) -> None:
        """One line may be met several times, as for training and for validation."""
        _, earlier = self._given.get((one.what, line_of(one)), (one, set()))
        self._given[one.what, line_of(one)] = one, earlier | set(made_up)

    @property
    def listed(self) -> list[StandIn]:
        return [one for one, _ in self._given.values()]

    def behind_any_error(self) -> str:
        """Those that have made something up, in words. Empty if there are none."""
        return self._named(_OF_DATA) or self._named(frozenset({"weights"}))

    def behind(self, case: str | None) -> str:
        """Those that may have provoked this case. A refusal with no case is taken to be about shapes."""
        return self._named(kinds_that_provoke(case))

    def _named(self, kinds: frozenset[str]) -> str:
        """Each at the first of its lines."""
        first: dict[str, StandIn] = {}
        for one in [one for one, made_up in self._given.values() if made_up & kinds]:
            first.setdefault(one.what, one)
        return "; ".join(f"{what} at {line_of(one)}" if one.line else what for what, one in first.items())


def kinds_that_provoke(case: str | None) -> frozenset[str]:
    return frozenset(kind for kind in _OF_DATA if f"may-follow-{kind}" in by_id(case).signs) if case else _SHAPE
