"""Check the uses in the user's files against a release."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from .full_names import CALL, Meanings, plainly
from .releases.absences import absence
from .releases.lookup import Lack, Need, is_recorded, known, lacks
from .releases.table import Names
from .releases.targets import Target
from .result import Guarded, Missing
from .source.files import File, Group
from .source.guards import Guard
from .source.supplied import ANY
from .source.uses import Spot, Use

UNUSED: dict[str, Any] = {
    "replacement": "Delete this import, which nothing uses.",
    "replacement_is_tested": True,
    "code": None,
}


class Demand(NamedTuple):
    """What many uses have in common. It is judged once for each release."""

    need: Need
    guard: Guard
    group: Group

    def is_ready_for(self, lack: Lack) -> bool:
        is_guarded = lack.expected or self.guard & (Guard.KEYWORDS if lack.keyword else Guard.NAMES)
        return bool(is_guarded or (self.group.patched and not self.group.patched.isdisjoint(_patches_for(lack))))

    def lacks(self, names: Names) -> list[Lack]:
        return [lack for lack in lacks(self.need, names) if not self._is_imported(lack, names)]

    def _is_imported(self, lack: Lack, names: Names) -> bool:
        """An import statement makes a submodule an attribute."""
        parts, count = lack.meaning.parts, lack.at + 1
        may_be = lack.kind == "name" and count > lack.meaning.imported and parts[:count] in self.group.imported
        return may_be and names.find(parts, count).lacking is None

    def names(self) -> list[str]:
        return [".".join(meaning.parts) for meaning in self.need.meanings]

    def roots(self) -> set[str]:
        return _roots_in(self.need.meanings)


class Demands:
    """All that the code demands of one framework, each with the places that do so."""

    def __init__(self) -> None:
        self.uses: dict[Demand, list[tuple[File, Use, list[Spot]]]] = {}

    def judged(self, target: Target) -> Iterator[Missing | Guarded]:
        described = functools.cache(lambda lack, names: msgspec.structs.asdict(absence(lack, names)))
        for demand, uses in self.uses.items():
            names = target(demand.group.legacy_keras)
            for lack, (file, use, spots) in itertools.product(demand.lacks(names), uses):
                about = None if demand.is_ready_for(lack) else described(lack, names) | (UNUSED if use.unused else {})
                for spot in spots:
                    cell, line, column = use.place_in(spot, lack.keyword)
                    if about:
                        yield Missing(**about, file=file.name, line=line, column=column, cell=cell, always_runs=spot[1])
                    else:
                        yield Guarded(lack.name, file.name, line, column, cell)

    def are_met(self, target: Target, with_tf_keras: bool = False) -> bool:
        """`with_tf_keras` also puts `import tf_keras as keras` in place of `import keras`."""
        for demand in self.uses:
            names = target(with_tf_keras or demand.group.legacy_keras)
            if with_tf_keras:
                demand = demand._replace(need=_on_tf_keras(demand.need))
            if not (demand.guard & Guard.NAMES or any(map(names.has_package, demand.roots()))):
                return False
            if not all(map(demand.is_ready_for, demand.lacks(names))):
                return False
        return True

    def coverage(self, target: Target) -> tuple[set[str], set[str]]:
        """The names that the release could be asked for, and those that lead into something that is not recorded."""
        checked: set[str] = set()
        beyond: set[str] = set()
        for demand in self.uses:
            names = target(demand.group.legacy_keras)
            for meaning in known(demand.need.meanings):
                if CALL not in meaning.parts:
                    (checked if is_recorded(meaning, names) else beyond).add(".".join(meaning.parts))
        return checked, beyond

    def keywords(self) -> set[tuple[str, str]]:
        return {(name, keyword) for one in self.uses for name in one.names() for keyword in one.need.keywords or ()}


class Judge:
    """Keras comes with either framework. If both are `chosen`, it goes with the one that its file's group uses."""

    def __init__(self, files: Sequence[File], chosen: Mapping[str, Target]) -> None:
        self._files, self.chosen = files, chosen
        self._keras_with = next(iter(chosen)) if len(chosen) == 1 else None
        self._roots = functools.cache(_roots_of)
        self._unexpected = functools.cache(self._find_unexpected)

    def demands(self) -> dict[str, Demands]:
        """By framework."""
        uses: dict[Demand, list[tuple[File, Use, list[Spot]]]] = {}
        for file in self._files:
            for use, spots in file.uses:
                uses.setdefault(_demand_of(use, file), []).append((file, use, spots))
        found: dict[str, Demands] = {}
        for demand, places in uses.items():
            if framework := self._framework_of(demand):
                found.setdefault(framework, Demands()).uses[demand] = places
        return found

    def unexpected(self, use: Use, file: File) -> tuple[list[Lack], Names | None]:
        """What the chosen release lacks, and the code is not ready for."""
        return self._unexpected(_demand_of(use, file))

    def _find_unexpected(self, demand: Demand) -> tuple[list[Lack], Names | None]:
        target = self.chosen.get(self._framework_of(demand) or "")
        names = target(demand.group.legacy_keras) if target else None
        return [lack for lack in demand.lacks(names) if not demand.is_ready_for(lack)] if names else [], names

    def _framework_of(self, demand: Demand) -> str | None:
        own = demand.roots()
        if own != {"keras"}:
            return "jax" if "jax" in own else "tensorflow" if own else None
        of_group = self._roots(demand.group)
        uses_jax = demand.group.keras_on_jax or ("jax" in of_group and "tensorflow" not in of_group)
        return self._keras_with or ("jax" if uses_jax else "tensorflow")


def _demand_of(use: Use, file: File) -> Demand:
    return Demand(Need(use.meanings, use.is_new, use.keywords, use.refused), use.guard, file.group)


def _roots_of(group: Group) -> set[str]:
    return {root for file in group.files for use, _ in file.uses for root in _roots_in(use.meanings)}


@functools.lru_cache(maxsize=2**16)
def _roots_in(meanings: Meanings) -> set[str]:
    return {meaning.parts[0] for meaning in known(meanings)}


def _patches_for(lack: Lack) -> Iterator[str]:
    """Each name whose assignment could make up for it."""
    parts = lack.meaning.parts
    yield from (plainly(".".join(parts[:count])) for count in range(1, len(parts) + 1))
    yield plainly(".".join([*parts[: lack.at], ANY]))
    if CALL in parts and lack.kind not in (
        "argument",
        "override",
    ):  # its class, or any base of that, may have been given the method
        yield f"{ANY}.{parts[-1]}"


def _on_tf_keras(need: Need) -> Need:
    meanings = (
        one._replace(parts=("tf_keras", *one.parts[1:])) if one.parts[0] == "keras" else one for one in need.meanings
    )
    return need._replace(meanings=frozenset(meanings))
