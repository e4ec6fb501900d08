"""What the cache of environments holds, and removing from it."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..base.errors import TpucasesError
from ..base.files import require_writable
from .built import Built, damage, read_manifest
from .folders import discard, exclusive, is_ours, store_folder
from .releases import parse_version


class Entry(msgspec.Struct, frozen=True):
    name: str
    path: str
    bytes: int
    complete: bool
    base: str | None
    damage: str = ""  # what it has lost since it was built


def entries(release: str = "") -> list[Entry]:
    """`release` narrows them to one framework or release, as in "jax" or "jax-0.6.2"."""
    found = []
    for folder in _folders(release):
        manifest = read_manifest(folder)
        name, base = (manifest.name, manifest.base) if manifest else (folder.name, None)
        lost = damage(Built(folder, manifest)) if manifest else ""
        found.append(Entry(name, str(folder), _size(folder), bool(manifest) and not lost, base, lost))
    return found


def remove(names: Sequence[str] | None, release: str = "") -> list[str]:
    """Remove these environments, or all for None, and the layers that rest on them. Return the names removed."""
    manifests = {folder: read_manifest(folder) for folder in _folders(release)}
    labels = {folder: manifest.name if manifest else folder.name for folder, manifest in manifests.items()}
    chosen = set(labels) if names is None else set()
    for name in names or ():
        matching = {folder for folder, label in labels.items() if _is_called(name, folder, label)}
        if not matching:
            raise TpucasesError(f"No environment is named {name!r}. There are: {', '.join(labels.values()) or 'none'}.")
        chosen |= matching
    bases = {folder.name for folder in chosen}
    layers = [folder for folder, manifest in manifests.items() if manifest and manifest.base in bases]
    removed = {folder: labels[folder] for folder in [*layers, *sorted(chosen)]}
    if removed:
        _remove_all_or_none(removed)
    return list(removed.values())


def _is_called(name: str, folder: Path, label: str) -> bool:
    """By its label or its folder, or by its version however that is spelled."""
    label = label if label != folder.name else label.rpartition("-")[0]
    (flag, asked), (own_flag, own) = (re.findall(r"(?s)^([a-z]+-(?=\d))?(.*)", text)[0] for text in (name, label))
    version = parse_version(asked) if "+" not in asked else None
    same = asked == own or (version is not None and version == parse_version(own))
    return name == folder.name or (same and flag in ("", own_flag))


def _remove_all_or_none(labels: dict[Path, str]) -> None:
    require_writable(store_folder(), "Nothing was removed. Run the command as the cache's owner, where it is writable")
    with contextlib.ExitStack() as locks:
        try:
            for folder in labels:
                if not folder.is_symlink() or os.access(folder, os.W_OK):
                    locks.enter_context(exclusive(folder))
            for folder in labels:
                discard(folder)
        except BlockingIOError:
            raise TpucasesError(
                f"Nothing was removed: another run is using {labels[folder]}. Try again when that run has ended."
            ) from None
        except OSError as error:
            raise TpucasesError(f"Cannot remove {folder}: {error.strerror}. Check who may write there.") from error


def _folders(release: str) -> list[Path]:
    return sorted(filter(is_ours, store_folder().glob(f"{release}[-+]*" if release else "*")))


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        with contextlib.suppress(FileNotFoundError):  # another run is building or removing it
            size += sum(os.lstat(os.path.join(parent, name)).st_size for name in names)
    return size
