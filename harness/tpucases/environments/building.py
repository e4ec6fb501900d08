"""Build an environment, or find it in the cache.

What is built or found here stays in use, and so cannot be removed, until the work that asked for it ends.
"""

import contextlib
import errno
import fcntl
import os
import random
import shutil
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
from .cache import Built, Manifest, damage, folder_for, link_to, read_built
from .fitting import fit_protobuf, versions_in, with_dependents
from .packages import describe
from .pins import package_of, parse_pin, shown, stamp
from .recipes import Recipe, Request
from .settings import is_offline
from .uv_errors import DISK_FULL

# These decide what a release's environment is. A pin on top may move any other package to make room for itself.
_DEFINING = ("tensorflow", "tensorflow-tpu", "tf-keras", "tensorflow-addons", "jax")


class OfflineError(TpucasesError):
    """It would have to be installed."""


def build(recipe: Recipe) -> Built:
    """The recipe's environment, from the cache if it is there."""
    locked = recipe.locked()

    def fill(folder: Path) -> Manifest:
        request = None if locked else recipe.request()
        version, python = uv.python_among(recipe.pythons)
        notice(f"Building the environment {recipe.name} ({recipe.size}, once) in {folder}")
        pins = locked if version == recipe.pythons[0] else []
        pins = pins or uv.resolve(request or recipe.request(), python, folder)
        uv.install(folder, python, pins, recipe.name, bytecode=recipe.bytecode)
        return Manifest(recipe.name, list(map(shown, pins)))

    return cached(folder_for(recipe.name, locked), fill)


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
        described = describe(base.python)

        def install(constraints: Sequence[str]) -> list[str]:
            def resolve(more: Sequence[str], bounds: Sequence[str]) -> list[str]:
                request = Request((*kept, *wanted, *more), constraints=(*constraints, *bounds))
                return uv.resolve(request, base.python, folder, preferred, uv.refreshing(afresh))

            pins = with_dependents(resolve, described, versions_in(preferred))
            cache.empty(folder)
            uv.install(folder, base.python, [pin for pin in pins if pin not in base.manifest.pins], name, afresh)
            return pins

        pins = fit_protobuf(install, folder, described)
        manifest = Manifest(name, list(map(shown, pins)), base.folder.name, stamps)
        write_atomically(dict([link_to(base, Built(folder, manifest))]))
        return manifest

    return cached(place, fill, stamps)


def find_layer(base: Built, extra: Sequence[str]) -> Built | None:
    return _found(_layer(base, extra)[2])


def existing_python(named: Path) -> Path:
    """The interpreter that `--python` names. It may be that of a built environment, by any path."""
    # A Path drops the "./" that tells a file here from a command.
    found = shutil.which(named / "bin" / "python" if named.is_dir() else named) or shutil.which(named.absolute())
    if found is None:
        raise TpucasesError(f"--python {named}: no such interpreter. Give the path of an environment's bin/python.")
    # Not resolved: a virtual environment's interpreter is a link that must be run under its own name.
    python = Path(os.path.abspath(found))
    folder: Path | None = home if cache.is_ours(home := _home_of(python)) else None
    while folder:
        if not (built := _found(folder)):
            raise TpucasesError(
                f"--python {python}: the environment {folder.name} is damaged, or another run is building it. "
                "Choose it with --tf or --jax, and any --with, and it is built again."
            )
        folder = built.base_folder
    return python


def built_around(python: Path) -> Built | None:
    """The environment of this cache, already in use, whose interpreter it is."""
    home = _home_of(python)
    return read_built(home) if is_held(home) and home.parent.resolve() == cache.store_folder().resolve() else None


def require_intact(python: Path) -> None:
    """After a run. No lock stops `rm`, and what fails in an environment that was deleted under it is no finding."""
    folder: Path | None = _home_of(Path(python))
    while folder and is_held(folder):
        built = read_built(folder)
        if lost := damage(built) if built else "it is gone":
            raise TpucasesError(
                f"The environment {folder.name} was damaged during the run ({lost}), so the results mean nothing. "
                "Run the command again, and it is rebuilt."
            )
        folder = built.base_folder if built else None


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
        if built and not _why_unusable(built, stamps):
            if lock is not None:
                hold(folder, lock)
            return built
    return None


def _why_unusable(built: Built, stamps: Sequence[str]) -> str:
    changed = stamps and built.manifest.stamps != stamps
    return damage(built) or ("the code at a pin's address has changed" if changed else "")


def cached(folder: Path, fill: Callable[[Path], Manifest], stamps: Sequence[str] = ()) -> Built:
    """The lock is polled. A run that builds keeps a shared lock afterwards, so a blocking wait might never end."""
    waited = False
    while not (built := _found(folder, stamps)):
        if is_offline():
            raise OfflineError(
                f"{folder.name.rpartition('-')[0]} is not in the cache, and --offline installs nothing. "
                "Run the command once without it."
            )
        try:
            if built := _built_anew(folder, fill, stamps):
                break
        except BlockingIOError:
            if not waited:
                notice(f"Waiting for another run, which is building or using {folder.name}")
            waited = True
            time.sleep(random.uniform(0.1, 0.3))
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            cause = DISK_FULL if full else f"{error.strerror}. Point TPUCASES_CACHE at a folder that you can write to"
            raise TpucasesError(f"Cannot build {folder}: {cause}.") from error
    return built


def _built_anew(folder: Path, fill: Callable[[Path], Manifest], stamps: Sequence[str]) -> Built | None:
    """None if it is to be looked for again."""
    cache.make(folder)
    with cache.exclusive(folder) as lock:
        if old := read_built(folder):
            if not (why := _why_unusable(old, stamps)):
                return None
            notice(f"The environment {old.manifest.name} is built again: {why}.")
        if folder.is_symlink():
            cache.discard(folder)
            return None
        try:
            cache.empty(folder)
            manifest = fill(folder)
            write_atomically({folder / MANIFEST: msgspec.json.encode(manifest).decode()})
        except BaseException:
            with contextlib.suppress(OSError):
                cache.discard(folder)
            raise
        fcntl.flock(lock, fcntl.LOCK_SH)
        hold(folder, lock)
    return Built(folder, manifest)
