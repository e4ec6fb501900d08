"""Look one use up in a release, to see whether that lacks the name, the method or a keyword."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...in_env.name_recorder.messages import CALLABLE
from ...in_env.versions import release
from ..full_names import CALL, KERAS_TENSOR, KERAS_VARIABLE, OLD_RESET, RATE, Meaning, Meanings, is_model, plainly
from ..result import Kind
from .table import Found, Names, recorded, releases_of

_OWNERS = {
    "attribute": re.compile(r"keras\.(optimizers\.(?!schedules)|mixed_precision\.LossScaleOptimizer)"),
    "override": re.compile(r"keras\.metrics\."),
}


class Lack(NamedTuple):
    """One thing that a release does not have."""

    kind: Kind
    meaning: Meaning
    at: int = -1  # the first part that is not there
    keyword: str | None = None
    expected: bool = False  # whether the import or the alias that it comes by is under a guard
    is_called: bool = False  # so that a release on which it only raises an error does not have it

    @property
    def name(self) -> str:
        dotted = ".".join(part for part in self.meaning.parts if part != CALL)
        is_value = self.keyword in (KERAS_TENSOR, KERAS_VARIABLE)
        return f"{dotted}({self.keyword}{'' if is_value else '='})" if self.keyword else dotted


class Need(NamedTuple):
    """A use without its place."""

    meanings: Meanings
    is_new: bool
    keywords: tuple[str, ...] | None
    refused: tuple[str, ...] = ()  # what it is given that Keras 3 refuses


@functools.lru_cache(maxsize=2**16)
def lacks(need: Need, names: Names) -> list[Lack]:
    """Where a name has several meanings, only what all of them lack is certain."""
    each = [
        [*_lacks(meaning, need.keywords, names), *_refused(meaning, need.refused, names)]
        for meaning in known(need.meanings)
    ]
    if not all(each) and not any(found[0].expected for found in each if found):
        return []
    # If a guarded import fails, the name has one of its other meanings.
    first, *others = [found for found in each if not (found and found[0].expected)] or each or [[]]
    for found in others:
        refused = {lack.keyword for lack in found}
        first = [lack for lack in first if refused and (not lack.keyword or None in refused or lack.keyword in refused)]
    found = [lack for lack in first if need.is_new or lack.kind != "name"]
    return [lack._replace(is_called=need.keywords is not None) for lack in found]


@functools.cache
def known(meanings: Meanings) -> list[Meaning]:
    """A name comes from an `import *` only if some release has it there."""
    return sorted(one for one in meanings if not one.by_star or _is_in_star(one))


def having(lack: Lack, releases: Sequence[Names]) -> list[Names]:
    if lack.kind in ("argument", "attribute", "override"):
        return [
            names
            for names in releases
            if names.has_package(lack.meaning.parts[0]) and not has_keras3(names, lack.meaning)
        ]
    keywords = None if lack.kind == "name" and not lack.is_called else (lack.keyword,) if lack.keyword else ()
    return [
        names
        for names in releases
        if names.has_package(lack.meaning.parts[0])
        and not _lacks(lack.meaning, keywords, names)
        and (CALL not in lack.meaning.parts or _method(lack.meaning, names).value)
    ]


@functools.lru_cache(maxsize=2**16)
def is_recorded(meaning: Meaning, names: Names) -> bool:
    found = names.find(meaning.parts, meaning.imported)
    return found.lacking is not None or found.value is not None


def has_keras3(names: Names, meaning: Meaning) -> bool:
    root = meaning.parts[0]
    is_keras2 = root == "tf_keras" or (root == "tensorflow" and names.release.legacy_keras)
    return not is_keras2 and release(names.release.versions.get("keras", "2")) >= (3,)


def _is_of_keras3(meaning: Meaning, names: Names) -> bool:
    """TensorFlow still has a private Keras 2."""
    return has_keras3(names, meaning) and meaning.parts[:2] != ("tensorflow", "python")


def _refused(meaning: Meaning, refused: tuple[str, ...], names: Names) -> list[Lack]:
    if not refused or not _is_of_keras3(meaning, names) or (CALL in meaning.parts and not is_model(meaning.parts[:-2])):
        return []
    return [Lack("argument", meaning, keyword=one) for one in refused]


def _is_in_star(meaning: Meaning) -> bool:
    parts = meaning.parts[: meaning.imported + 1]
    return any(names.find(parts, meaning.imported).value is not None for names in recorded())


@functools.lru_cache(maxsize=2**16)
def _lacks(meaning: Meaning, keywords: tuple[str, ...] | None, names: Names) -> list[Lack]:
    if meaning.parts[-2:] == (CALL, RATE) or (meaning.parts[-2:] == (CALL, OLD_RESET) and keywords is None):
        kind: Kind = "attribute" if meaning.parts[-1] == RATE else "override"
        is_gone = _OWNERS[kind].match(plainly(".".join(meaning.parts))) and _is_of_keras3(meaning, names)
        return [Lack(kind, meaning, len(meaning.parts) - 1)] if is_gone else []
    if CALL in meaning.parts:
        return _of_method(meaning, keywords or (), names)
    at, value = names.find(meaning.parts, meaning.imported)
    if at is not None:
        return [Lack("name", meaning, at, expected=at < len(meaning.parts) - meaning.unguarded)]
    if keywords is None or not value:
        return []
    if names.is_stub(value):
        return [Lack("stub", meaning, len(meaning.parts) - 1, expected=not meaning.unguarded)]
    accepted = names.keywords(value)
    return [Lack("keyword", meaning, keyword=one) for one in keywords if accepted is not None and one not in accepted]


def _of_method(meaning: Meaning, keywords: tuple[str, ...], names: Names) -> list[Lack]:
    """An instance may have more than its class shows, so only what the class has in another release can be lacking."""
    at, value = _method(meaning, names)
    accepted = names.keywords(value) if value else None
    refused = [one for one in keywords if accepted is not None and one not in accepted]
    if at is None and not refused:
        return []
    others = [(other, _method(meaning, other).value or "") for other in releases_of(names.release.framework)]
    if at is not None:
        # TPUStrategy has had its name only since its base class lost some methods.
        base = Meaning(("tensorflow", "distribute", "Strategy", *meaning.parts[-2:]))
        bases = [_method(base, other).value or "" for other, _ in others if meaning.parts[-3].endswith("Strategy")]
        is_method = any(value.startswith(CALLABLE) for value in [*bases, *(value for _, value in others)])
        return [Lack("method", meaning, len(meaning.parts) - 1)] if is_method else []
    lists = [other.keywords(value) for other, value in others if value]
    return [Lack("keyword", meaning, keyword=one) for one in refused if any(one in (had or [one]) for had in lists)]


def _method(meaning: Meaning, names: Names) -> Found:
    *made, call, method = meaning.parts
    if made[-2:] == ["distribute", "get_strategy"]:  # the other branch of most searches for a TPU
        made[-1] = "Strategy"
    value = names.find(made, min(meaning.imported, len(made))).value if call == CALL else None
    space = names.space(value) if value else None
    is_plain_class = value and space and space.call and not space.open and not names.is_stub(value)
    return names.attribute(value, [method]) if value and is_plain_class else Found()
