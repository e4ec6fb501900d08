"""What `--with` names: a package from the index, or a wheel, folder or repository at an address."""

import hashlib
import os
import re
import urllib.parse
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..base.errors import TpucasesError
from ..base.files import blocks_of
from ..base.masking import remember, without_credentials
from . import uv

_AT = re.compile(r"(?P<name>[\w.-]+\s*(\[[^\]]*\])?)\s*@\s*(?P<place>.+?)(?P<marker>\s+;.*)?")
_ARCHIVE = r"\.(whl|zip|tar|tgz|tar\.\w+)"
_FILE = re.compile(rf"(?P<place>(.*/)?(?P<name>\w[\w.-]*?)-\d[^/]*{_ARCHIVE}([?#].*)?)")
_REMOTE = re.compile(r"(?!file:)[\w+]+://")
_NO_SOURCE = re.compile(r"\..*|__pycache__|.*\.egg-info")


def parse_pin(text: str) -> Requirement:
    """A path is made absolute. A wheel or a source archive needs no name before it."""
    remember(text)
    pin = text.strip()
    if found := _AT.fullmatch(pin) or _FILE.fullmatch(pin):
        place = found["place"] if _REMOTE.match(found["place"]) else _as_address(found["place"])
        pin = f"{found['name']} @ {place}{found.groupdict().get('marker') or ''}"
    elif re.search(f"{_ARCHIVE}$", pin):  # uv would take it for a file, whose package we could not tell
        raise TpucasesError(f"--with {pin}: say which package that file holds, as in --with 'NAME @ {pin}'.")
    try:
        return Requirement(pin)
    except InvalidRequirement:
        safe = re.sub(r"(?s)://.*@", "://***@", text)
        raise TpucasesError(f"--with {safe!r} is not a requirement. Write it like keras==3.8.0.") from None


def package_of(pin: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", pin, maxsplit=1)[0])


def shown(pin: str) -> str:
    """As it is shown and stored. A token may be anywhere in an address, so only the file's name is kept."""
    if not (found := _AT.fullmatch(pin)):
        return pin
    path = re.split(r"[?#]", without_credentials(found["place"]))[0]
    return f"{found['name'].strip()} @ {path.rstrip('/').rpartition('/')[2]}"


def stamp(pin: Requirement, python: Path) -> str:
    """What changes with the code at the pin's address."""
    assert pin.url is not None
    digest = hashlib.sha256()
    if _REMOTE.match(pin.url):
        said = pin.url if "#sha256=" in pin.url else uv.hashes(str(pin), pin.name, python)
        digest.update(" ".join(re.findall(r"(?:sha256[:=]|@)([0-9a-f]{40,64})\b", said)).encode())
        return digest.hexdigest()
    place = _path_of(pin.url)
    if place.is_dir():  # which may hold data too, and so is not read
        digest.update(
            ascii([(path, path.stat().st_size, path.stat().st_mtime_ns) for path in _sources(place)]).encode()
        )
    else:
        for block in blocks_of(place):
            digest.update(block)
    return digest.hexdigest()


def _as_address(place: str) -> str:
    place, _, fragment = os.path.expandvars(place).partition("#")
    path = _path_of(place) if place.startswith("file:") else Path(os.path.expanduser(place))
    if not path.exists():
        raise TpucasesError(f"--with: there is no file or folder {place}. Check its path.")
    return Path(os.path.abspath(path)).as_uri() + (fragment and f"#{fragment}")


def _path_of(address: str) -> Path:
    path = re.sub(r"^file:(//(localhost(?=/))?)?", "", address.partition("#")[0])
    return Path(os.fsdecode(urllib.parse.unquote_to_bytes(os.fsencode(path))))


def _sources(folder: Path) -> list[Path]:
    """Less what building it leaves there."""
    found: list[Path] = []
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if os.path.realpath(Path(parent, name)) not in seen)
        built = ("build", "dist") if parent == str(folder) else ()
        folders[:] = [name for name in folders if not (_NO_SOURCE.fullmatch(name) or name in built)]
        found += filter(Path.is_file, (Path(parent, name) for name in files))
    return sorted(found)
