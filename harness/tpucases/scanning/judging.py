"""Check the uses in the user's files against a release."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from .full_names import CALL, plainly
from .releases.absences import absence
from .releases.lookup import Lack, Need, is_recorded, known, lacks
from .releases.table import Names
from .releases.targets import Target
from .result import Guarded, Missing
from .source.guards import Guard
from .source.project import File, Group
from .source.uses import ANY, Use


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
        return {meaning.parts[0] for meaning in known(self.need.meanings)}


class Demands:
    """All that the code demands of one framework, each with the places that do so."""

    def __init__(self) -> None:
        self.uses: dict[Demand, list[tuple[File, Use]]] = {}

    def judged(self, target: Target) -> Iterator[Missing | Guarded]:
        described = functools.cache(lambda lack, names: msgspec.structs.asdict(absence(lack, names)))
        for demand, uses in self.uses.items():
            names = target(demand.group.legacy_keras)
            found = demand.lacks(names)
            for file, use in uses if found else ():
                places = dict(use.keywords or ())
                for lack in found:
                    place = places.get(lack.keyword or "", use.place)
                    where = {"file": file.name, "line": place.line, "column": place.column, "cell": place.cell}
                    if demand.is_ready_for(lack):
                        yield Guarded(lack.name, **where)  # type: ignore[arg-type]
                    else:
                        yield Missing(**described(lack, names), **where, always_runs=use.always_runs)  # type: ignore[arg-type]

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


def demands_by_framework(files: Sequence[File], keras_with: str | None) -> dict[str, Demands]:
    """Keras comes with either framework. Without `keras_with`, it goes with the one that its file's group uses."""
    uses: dict[Demand, list[tuple[File, Use]]] = {}
    for file in files:
        for use in file.uses:
            keywords = None if use.keywords is None else tuple(keyword for keyword, _ in use.keywords)
            uses.setdefault(Demand(Need(use.meanings, use.is_new, keywords), use.guard, file.group), []).append(
                (file, use)
            )
    roots: dict[Group, set[str]] = {}
    for demand in uses:
        roots.setdefault(demand.group, set()).update(demand.roots())
    found: dict[str, Demands] = {}
    for demand, places in uses.items():
        own, of_group = demand.roots(), roots[demand.group]
        uses_jax = demand.group.keras_on_jax or ("jax" in of_group and "tensorflow" not in of_group)
        keras_on_jax = keras_with == "jax" if keras_with else uses_jax
        if own:
            framework = "jax" if "jax" in own or (own == {"keras"} and keras_on_jax) else "tensorflow"
            found.setdefault(framework, Demands()).uses[demand] = places
    return found


def _patches_for(lack: Lack) -> Iterator[str]:
    """Each name whose assignment could make up for it."""
    parts = lack.meaning.parts
    yield from (plainly(".".join(parts[:count])) for count in range(1, len(parts) + 1))
    yield plainly(".".join([*parts[: lack.at], ANY]))
    if CALL in parts:  # its class, or any base of that, may have been given the method
        yield f"{ANY}.{parts[-1]}"


def _on_tf_keras(need: Need) -> Need:
    meanings = (
        one._replace(parts=("tf_keras", *one.parts[1:])) if one.parts[0] == "keras" else one for one in need.meanings
    )
    return need._replace(meanings=frozenset(meanings))
