"""Check the uses of Transformers and diffusers for the TensorFlow and Flax classes that they have dropped."""

import importlib.metadata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from ..catalog import explaining
from ..in_env.versions import release
from .full_names import CALL
from .judging import UNUSED
from .releases.libraries import LIBRARIES, Dropped, dropped
from .result import Guarded, Missing
from .source.files import File
from .source.guards import Guard
from .source.uses import Use

_KERAS2 = " Its models are Keras 2's, so install tf-keras too, and set TF_USE_LEGACY_KERAS=1."
# By library, what is known of its version: a pin, or None for the newest. One that is not here is not checked.
Versions = Mapping[str, Requirement | None]


def pinned(pins: Sequence[str]) -> tuple[Versions, list[str]]:
    """And the other pins. One of a library needs no environment."""
    versions: dict[str, Requirement | None] = dict.fromkeys(LIBRARIES)
    others = []
    for pin in pins:
        try:
            requirement = Requirement(pin)
        except InvalidRequirement:  # the environment's builder says what is wrong with it
            requirement = None
        if requirement and requirement.name.lower() in LIBRARIES:
            versions[requirement.name.lower()] = requirement
        else:
            others.append(pin)
    return versions, others


def installed(path: list[str]) -> Versions:
    found = ((name, one) for name in LIBRARIES for one in [*importlib.metadata.distributions(name=name, path=path)][:1])
    return {name: Requirement(f"{name}=={one.version}") for name, one in found}


class _Found(NamedTuple):
    name: str
    gone: Dropped
    version: str
    is_guarded: bool


def dropped_in(files: Sequence[File], versions: Versions) -> Iterator[Missing | Guarded]:
    for file, use, spot in ((one, use, spot) for one in files for use, spots in one.library_uses for spot in spots):
        if not (found := _found(use, versions)):
            continue
        library, last, (cell, line, column) = found.name.partition(".")[0], found.gone.last_version, use.place_in(spot)
        if found.is_guarded:
            yield Guarded(found.name, file.name, line, column, cell)
            continue
        missing = Missing(
            name=found.name,
            kind="name",
            framework=library,
            version=found.version,
            last_version=last,
            first_version=None,
            replacement=f"`{library}=={last}` in your requirements. Later releases have only PyTorch's classes."
            + _KERAS2 * ("flax" not in found.name.lower()),
            replacement_is_tested=False,
            code=None,
            case=explaining("dropped-class").id,
            file=file.name,
            line=line,
            column=column,
            cell=cell,
            always_runs=spot[1],
        )
        yield msgspec.structs.replace(missing, **UNUSED) if use.unused else missing


def dropped_name(use: Use, versions: Versions) -> str | None:
    """If the code is not ready for that."""
    found = _found(use, versions)
    return found.name if found and not found.is_guarded else None


def _found(use: Use, versions: Versions) -> _Found | None:
    each = {one: None if CALL in one.parts else dropped(one.parts) for one in sorted(use.meanings)}
    if use.is_new and all(gone or one.by_star for one, gone in each.items()):
        for (parts, _, unguarded, *_), gone in each.items():
            if gone and parts[0] in versions and (version := _version_without(gone, versions[parts[0]])):
                is_guarded = bool(use.guard & Guard.NAMES) or gone.at < len(parts) - unguarded
                return _Found(".".join(parts), gone, version, is_guarded)
    return None


def _version_without(gone: Dropped, pin: Requirement | None) -> str | None:
    """The one that the pin gives, if that lacks the name."""
    exact = [one.version for one in pin.specifier if one.operator == "=="] if pin else []
    allowed = (one for one in (gone.newest, gone.gone_in) if not pin or pin.specifier.contains(one))
    return next((one for one in exact or allowed if release(one) >= release(gone.gone_in)), None)
