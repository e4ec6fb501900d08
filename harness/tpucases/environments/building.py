"""The cache of built environments. A folder counts only once its manifest, which is written last, exists.

What is built or found here stays in use, and so cannot be removed, until the work that asked for it ends.
"""

import contextlib
import errno
import fcntl
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ..base.errors import TpucasesError
from ..base.files import MANIFEST, write_atomically
from ..base.in_use import hold, is_held
from ..base.masking import without_credentials
from ..base.terminal import notice
from . import cache, uv
from .cache import (
    Built,
    Manifest,
    damage,
    discard,
    exclusive,
    folder_for,
    link_to,
    read_built,
    read_manifest,
    store_folder,
)
from .pins import package_of, parse_pin, shown, stamp
from .recipes import Recipe, Request
from .uv_errors import DISK_FULL

__all__ = ["Built", "build", "build_layer", "find", "find_layer", "require_intact", "store_folder", "use_named"]

# These decide what a release's environment is. A pin on top may move any other package to make room for itself.
_DEFINING = ("tensorflow", "tensorflow-tpu", "tf-keras", "tensorflow-addons", "jax")


def build(recipe: Recipe) -> Built:
    """The recipe's environment, from the cache if it is there."""
    locked = recipe.locked()

    def fill(folder: Path) -> Manifest:
        request = None if locked else recipe.request()
        version, python = uv.python_among(recipe.pythons)
        notice(f"Building the environment {recipe.name} ({recipe.size}, once) in {folder}")
        pins = locked if version == recipe.pythons[0] else []
        pins = pins or uv.resolve(request or recipe.request(), python, folder)
        uv.install(folder, python, pins, recipe.name)
        return Manifest(recipe.name, list(map(shown, pins)))

    return _cached(folder_for(recipe.name, locked), fill)


def find(recipe: Recipe) -> Built | None:
    """The recipe's environment, if it has been built."""
    return _found(folder_for(recipe.name, recipe.locked()))


def build_layer(base: Built, extra: Sequence[str]) -> Built:
    """`base` with extra pins. Only what differs is installed: the rest is imported from `base`."""
    name, wanted, place = _layer(base, extra)
    addressed = [pin for pin in map(parse_pin, wanted) if pin.url]
    stamps = [stamp(pin, base.python) for pin in addressed]

    def fill(folder: Path) -> Manifest:
        notice(f"Adding {', '.join(map(shown, wanted))} to {base.manifest.name}")
        defining = set(_DEFINING) - set(map(package_of, wanted))
        kept = [pin for pin in base.manifest.pins if package_of(pin) in defining]
        preferred = [pin for pin in base.manifest.pins if "==" in pin]
        afresh = [pin.name for pin in addressed]
        pins = uv.resolve(Request((*kept, *wanted)), base.python, folder, preferred, uv.refreshing(afresh))
        uv.install(folder, base.python, [pin for pin in pins if pin not in base.manifest.pins], name, afresh)
        manifest = Manifest(name, list(map(shown, pins)), base.folder.name, stamps)
        write_atomically(dict([link_to(base, Built(folder, manifest))]))
        return manifest

    return _cached(place, fill, stamps)


def find_layer(base: Built, extra: Sequence[str]) -> Built | None:
    return _found(_layer(base, extra)[2])


def use_named(python: Path) -> None:
    """For `--python`, which may name a built environment, by any path."""
    folder = _home_of(python)
    if not cache.is_ours(folder):
        return
    manifest = read_manifest(folder)
    for one in [folder, *([folder.with_name(manifest.base)] if manifest and manifest.base else [])]:
        if not _found(one):
            raise TpucasesError(
                f"--python {python}: the environment {one.name} is damaged, or another run is building it. "
                "Choose it with --tf or --jax, and any --with, and it is built again."
            )


def require_intact(python: Path) -> None:
    """After a run. No lock stops `rm`, and what fails in an environment that was deleted under it is no finding."""
    folder: Path | None = _home_of(Path(python))
    while folder and is_held(folder):
        manifest = read_manifest(folder)
        if lost := damage(Built(folder, manifest)) if manifest else "it is gone":
            raise TpucasesError(
                f"The environment {folder.name} was damaged during the run ({lost}), so the results mean nothing. "
                "Run the command again, and it is rebuilt."
            )
        folder = folder.with_name(manifest.base) if manifest and manifest.base else None


def _home_of(python: Path) -> Path:
    """A link that has an environment's name stands for it, since a layer's base lies beside the link."""
    folder = python.parent.parent
    return folder if cache.is_ours(folder) else folder.resolve()


def _layer(base: Built, extra: Sequence[str]) -> tuple[str, list[str], Path]:
    """Its name, its pins and its folder. A password that has changed gives the same folder."""
    wanted = sorted((str(parse_pin(text)) for text in extra), key=without_credentials)
    name = "+".join([base.manifest.name, *map(shown, wanted)])
    return name, wanted, folder_for(name, [base.folder.name, *base.manifest.pins, *map(without_credentials, wanted)])


def _found(folder: Path, stamps: Sequence[str] = ()) -> Built | None:
    if not cache.is_ours(folder):
        return None
    with contextlib.suppress(BlockingIOError), cache.shared(folder) as lock:
        built = read_built(folder)
        if built and (not stamps or built.manifest.stamps == stamps):
            if lock is not None:
                hold(folder, lock)
            return built
    return None


def _cached(folder: Path, fill: Callable[[Path], Manifest], stamps: Sequence[str] = ()) -> Built:
    """The lock is polled: the run that has it to build keeps a share afterwards, so a wait to have it alone is vain."""
    waited = False
    while not (built := _found(folder, stamps)):
        try:
            built = _built_anew(folder, fill, stamps)
        except BlockingIOError:
            if not waited:
                notice(f"Waiting for another run, which is building or using {folder.name}")
            waited = True
            time.sleep(random.uniform(0.1, 0.3))
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            cause = DISK_FULL if full else f"{error.strerror}. Point TPUCASES_CACHE at a folder that you can write to"
            raise TpucasesError(f"Cannot build {folder}: {cause}.") from error
        if built:
            break
    return built


def _built_anew(folder: Path, fill: Callable[[Path], Manifest], stamps: Sequence[str]) -> Built | None:
    """None if it is to be looked for again."""
    cache.make(folder)
    with exclusive(folder) as lock:
        if manifest := read_manifest(folder):
            changed = stamps and manifest.stamps != stamps
            why = damage(Built(folder, manifest)) or ("the code at a pin's address has changed" if changed else "")
            if not why:
                return None
            notice(f"The environment {manifest.name} is built again: {why}.")
        if folder.is_symlink():
            discard(folder)
            return None
        try:
            cache.empty(folder)
            manifest = fill(folder)
            write_atomically({folder / MANIFEST: msgspec.json.encode(manifest).decode()})
        except BaseException:
            with contextlib.suppress(OSError):
                discard(folder)
            raise
        fcntl.flock(lock, fcntl.LOCK_SH)
        hold(folder, lock)
    return Built(folder, manifest)
