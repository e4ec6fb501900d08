"""The names of each recorded release. scripts/record_names.py writes the table, from real environments."""

import functools
import lzma
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...in_env.name_recorder.messages import ANY_KEYWORD, CALLABLE, OF_ANY_MODULE, SPACE, STUB

TABLE = Path(__file__).with_name("table.json.xz")
# By framework, the packages whose names go with its version.
ROOTS = {
    "tensorflow": ("tensorflow", "keras", "tf_keras", "tensorflow_addons", "tensorflow_estimator"),
    "jax": ("jax", "keras"),
}


class Space(msgspec.Struct, omit_defaults=True):
    """A module or a class. in_env/name_recorder/messages.py says what the strings mean."""

    names: dict[str, str] = {}
    modules: dict[str, str] = {}  # what `import` finds under it
    call: str = ""  # only a class has it
    bases: list[str] = []
    open: bool = False


class Release(msgspec.Struct, frozen=True, kw_only=True):
    framework: str
    versions: dict[str, str]  # of each package that imports
    broken: dict[str, str] = {}  # each that is installed and does not import, with its error
    legacy_keras: bool = False  # whether it ran with TF_USE_LEGACY_KERAS=1
    has_baseline: bool = False

    @property
    def version(self) -> str:
        return self.versions[self.framework]


class _Table(msgspec.Struct):
    releases: list[Release]
    spaces: dict[str, list[tuple[int, msgspec.Raw]]]  # each form that a space has had, with a bit for each release


class Found(NamedTuple):
    """How far a dotted name could be followed. `lacking` is the index of its first part that is not there."""

    lacking: int | None = None
    value: str | None = None  # None if it leads into something that was not recorded


class Names:
    """The names that one release has."""

    def __init__(self, table: _Table, index: int) -> None:
        self.release, self._forms, self._bit = table.releases[index], table.spaces, 1 << index
        self._spaces: dict[str, Space] = {}

    def has_package(self, root: str) -> bool:
        return root in self.release.versions or root in self.release.broken

    def find(self, parts: Sequence[str], imported: int = 1) -> Found:
        """The first `imported` parts stand in an import statement, for which an attribute will not do."""
        if parts[0] not in self.release.versions:
            return Found(0 if parts[0] in self.release.broken else None)
        module = SPACE + parts[0]
        found = Found(0)
        for at in range(1, len(parts) + 1):
            # Any library may have imported a submodule, and so made it an attribute. TensorFlow's are all generated.
            may_start = at == imported or (at > imported and parts[0] != "tensorflow")
            if may_start and found.lacking is not None and found.lacking < at:
                found = self.attribute(module, parts, at)
            if at == len(parts) or found.lacking is None:
                break
            if (space := self.space(module)) is None:
                return Found() if found.lacking < at and (at <= imported or may_start) else found
            if parts[at] not in space.modules:
                return found if at >= imported else Found(at)
            module = space.modules[parts[at]]
        return found

    def attribute(self, value: str, parts: Sequence[str], start: int = 0) -> Found:
        for at, part in enumerate(parts[start:], start):
            space = self.space(value)
            if space is None or part in OF_ANY_MODULE or (space.call and part.startswith("_")):
                return Found()
            owners = (space, *filter(None, (self.space(SPACE + base) for base in space.bases)))
            owner = next((one for one in owners if part in one.names), None)
            if owner is None:
                return Found() if space.open else Found(at)
            value = owner.names[part]
        return Found(None, value)

    def space(self, value: str) -> Space | None:
        if not value.startswith(SPACE):
            return None
        if value not in self._spaces:
            form = next(form for bits, form in self._forms[value[1:]] if bits & self._bit)
            self._spaces[value] = msgspec.json.decode(form, type=Space)
        return self._spaces[value]

    def is_stub(self, value: str) -> bool:
        return self._call(value) == STUB

    def keywords(self, value: str) -> list[str] | None:
        """All that a call may be given. None if that is not certain."""
        call = self._call(value)
        return call[1:].split() if call.startswith(CALLABLE) and call != ANY_KEYWORD else None

    def _call(self, value: str) -> str:
        space = self.space(value)
        return space.call if space else value


@functools.cache
def recorded() -> list[Names]:
    """By framework, the oldest first."""
    return unpacked(lzma.decompress(TABLE.read_bytes()))


def releases_of(framework: str) -> list[Names]:
    """Each as it is installed, without TF_USE_LEGACY_KERAS."""
    return [one for one in recorded() if one.release.framework == framework and not one.release.legacy_keras]


def unpacked(text: bytes) -> list[Names]:
    table = msgspec.json.decode(text, type=_Table)
    return [Names(table, index) for index in range(len(table.releases))]


def packed(releases: Sequence[tuple[Release, dict[str, Space]]]) -> bytes:
    forms: dict[str, dict[bytes, int]] = {}
    for index, (_, spaces) in enumerate(releases):
        for key, space in spaces.items():
            known, form = forms.setdefault(key, {}), msgspec.json.encode(space)
            known[form] = known.get(form, 0) | 1 << index
    listed = {key: [(bits, msgspec.Raw(form)) for form, bits in forms[key].items()] for key in sorted(forms)}
    return msgspec.json.encode(_Table([release for release, _ in releases], listed))
