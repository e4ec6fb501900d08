"""One built environment, and whether it is still whole."""

import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..base.files import MANIFEST
from .pins import package_of

_LINK = "tpucases-base.pth"
# Nothing that runs needs bytecode, commands or C headers, which are four fifths of TensorFlow's files.
_SPARE = re.compile(r"^\.\./|(^|/)(__pycache__|include)/")


class Manifest(msgspec.Struct, frozen=True):
    name: str
    pins: list[str]
    base: str | None = None  # the name of the folder that a layer rests on
    stamps: list[str] = []  # of the code at its pins' addresses


@dataclass(frozen=True)
class Built:
    folder: Path
    manifest: Manifest

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return next(self.folder.glob("lib/python*/site-packages"))


def read_manifest(folder: Path) -> Manifest | None:
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None


def read_built(folder: Path) -> Built | None:
    """The environment in this folder, unless its build never finished or it has been damaged since."""
    manifest = read_manifest(folder)
    return Built(folder, manifest) if manifest and not damage(Built(folder, manifest)) else None


def link_to(base: Built, layer: Built) -> tuple[Path, str]:
    """The file through which a layer imports from its base, and its text.

    It is relative, so that the cache can be moved, and ASCII, since Python reads it in the locale's encoding.
    """
    inside = ascii(str(base.site_packages.relative_to(base.folder.parent)))
    beside, real = (
        f"os.path.join(os.path.dirname({at}), {inside})" for at in ("sys.prefix", "os.path.realpath(sys.prefix)")
    )
    line = f"import os, site, sys; beside = {beside}; site.addsitedir(beside if os.path.isdir(beside) else {real})\n"
    return layer.site_packages / _LINK, line


def damage(built: Built) -> str:
    """The first thing that it has lost since it was built, if any. A layer's base is not looked into."""
    for part in ("bin/python", "pyvenv.cfg", "lib/python*/site-packages"):
        if not any(path.exists() for path in built.folder.glob(part)):
            return f"{part} is gone"
    own = set(built.manifest.pins)
    if built.manifest.base:
        folder = built.folder.with_name(built.manifest.base)
        if not (manifest := read_manifest(folder)) or not any(folder.glob("lib/python*/site-packages")):
            return f"its base, {built.manifest.base}, is gone"
        own -= set(manifest.pins)
        link, text = link_to(Built(folder, manifest), built)
        if not link.is_file() or link.read_bytes() != text.encode():
            return "its link to its base is out of date"
    packages = built.site_packages
    records = {package_of(path.parent.name): path for path in packages.glob("*.dist-info/RECORD")}
    for package in sorted(map(package_of, own)):
        if not (found := [path for name, path in records.items() if re.match(rf"{package}-v?\d", name)]):
            return f"{package} is gone"
        if lost := next(filter(None, (_first_lost(packages, record) for record in found)), None):
            return f"{lost} is gone"
    return ""


def _first_lost(packages: Path, record: Path) -> str | None:
    with record.open(encoding="utf-8", errors="replace", newline="") as lines:
        files = [row[0] for row in csv.reader(line for line in lines if not _SPARE.search(line)) if row]
    root = os.fsencode(packages)
    return next((name for name in files if not os.path.exists(b"%s/%s" % (root, name.encode()))), None)
