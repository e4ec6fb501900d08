"""Calls to uv, and finding a Python for it."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec
from packaging.version import Version

from ..base.errors import BrokenEnvironmentError, TpucasesError
from ..base.progress import ticking
from ..base.terminal import notice
from ..in_env.process.messages import Command, Finished
from ..processes import Child, SilenceError
from .packages import describe
from .recipes import Request
from .settings import read_settings, uv_variables
from .uv_errors import UvError, blame

_OLDEST_DOWNLOAD = Version("3.8")
_COMPILE = ("pip", "compile", "-", "--no-header", "--no-annotate")
WHEELS_ONLY = ("--only-binary=:all:",)


def run(arguments: Sequence[str | Path], doing: str, stdin: str = "") -> str:
    """In the user's working folder, where the relative paths in uv's variables start. Git may ask for a password."""
    from uv import find_uv_bin

    settings = read_settings()
    words = [find_uv_bin(), *map(str, arguments), "--config-file={piped}", "--color=never", "--no-progress"]
    words += ["--offline"] if settings.flag("offline") else []
    command = Command(words, stdin, piped=msgspec.toml.encode(settings.table).decode())  # they may hold a password
    done = _finished(command, doing)
    if done.status:
        held_back = bool(settings.value("exclude-newer")) and "--exclude-newer" not in arguments
        pinned = list(arguments[:2]) in (["pip", "install"], ["pip", "sync"])
        raise blame(doing, done.stderr, pinned, held_back)
    return done.stdout


def _finished(command: Command, doing: str) -> Finished:
    with (
        Child(Path(sys.executable), "process.command", uv_variables(), in_scratch=False, may_prompt=True) as child,
        ticking(notice, doing),
    ):
        try:
            done: Finished = child.ask(command, None)
        except SilenceError as silence:
            raise TpucasesError(f"Failed while {doing}. {silence.described('uv', 0)}") from None
    return done


def resolve(
    request: Request, python: Path, folder: Path, preferred: Sequence[str] = (), options: Sequence[str] = ()
) -> list[str]:
    """Exact pins for a request. uv keeps the versions that it finds in its output file wherever it can."""
    cutoff = ["--exclude-newer", request.cutoff] if request.cutoff else []
    wanted = ", ".join(requirement.split(";")[0] for requirement in request.requirements)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:  # a pin's address may hold a password
        output = Path(scratch, "requirements.txt")
        output.write_text("\n".join(preferred), encoding="utf-8")
        arguments: list[str | Path] = [*_COMPILE, "--python", python, "-o", output, *cutoff, *options]
        for option, lines in [("constraints", request.constraints), ("excludes", request.excluded)]:
            if lines:
                Path(scratch, f"{option}.txt").write_text("\n".join(lines), encoding="utf-8")
                arguments += [f"--{option}", Path(scratch, f"{option}.txt").absolute().as_uri()]
        run(arguments, f"resolving {wanted}", "\n".join(request.requirements))
        return output.read_text(encoding="utf-8").splitlines()


def refreshing(packages: Sequence[str]) -> list[str]:
    """The options with which uv does not trust its own copy of these."""
    return [] if read_settings().flag("offline") else [f"--refresh-package={name}" for name in packages]


def hashes(pin: str, package: str, python: Path) -> str:
    """The hash of the file at a pin's address today, or the commit of its branch."""
    arguments: list[str | Path] = [*_COMPILE, "--python", python, "--no-deps", "--generate-hashes"]
    return run([*arguments, *refreshing([package])], f"fetching {pin}", pin)


def install(
    folder: Path, python: Path, pins: Sequence[str], name: str, afresh: Sequence[str] = (), bytecode: bool = True
) -> None:
    """Make a virtual environment that holds these pins and no more. Those `afresh` never come from an earlier build."""
    run(["venv", "--no-project", "--allow-existing", "--python", python, folder], f"creating {name}")
    if pins:
        # Without bytecode, importing TensorFlow takes twice as long.
        arguments = ["pip", "install", "--no-deps", *(["--compile-bytecode"] if bytecode else []), "-r", "-"]
        arguments += [f"--reinstall-package={package}" for package in afresh]
        run([*arguments, "--python", folder / "bin" / "python"], f"installing {name}", "\n".join(pins))


def synchronize(site_packages: Path, python: Path, pins: Sequence[str], name: str) -> None:
    """Make the folder hold these wheels and no others. Nothing in it is run."""
    arguments = ["pip", "sync", "-", "--allow-empty-requirements", *WHEELS_ONLY]
    run([*arguments, "--python", python, "--target", site_packages], f"installing {name}", "\n".join(pins))
    # A rehearsal cannot leave bytecode behind. uv would compile the packages' own tests too, which are half the work.
    own_tests = rf"^{re.escape(str(site_packages))}/.*/tests/"
    words = [str(python), "-I", "-S", "-m", "compileall", "-qq", "-j0", "-x", own_tests, str(site_packages)]
    _finished(Command(words, "", ""), f"installing {name}")  # a file that does not compile fails once it is imported


def unpack(pin: str, python: Path, folder: Path) -> None:
    """One wheel's files, to be read."""
    run(["pip", "install", pin, "--no-deps", *WHEELS_ONLY, "--python", python, "--target", folder], f"reading {pin}")


def download_size(pins: Sequence[str], python: Path) -> int | None:
    """In bytes. None if the index does not say."""
    arguments: list[str | Path] = [*_COMPILE, "--python", python, "--no-deps", "--format=pylock.toml", *WHEELS_ONLY]
    with contextlib.suppress(UvError):
        packages = msgspec.toml.decode(run(arguments, "asking for sizes", "\n".join(pins))).get("packages", ())
        sizes = [max((wheel.get("size", 0) for wheel in one.get("wheels", ())), default=0) for one in packages]
        return sum(sizes) if all(sizes) else None
    return None


def python_among(versions: Sequence[str]) -> tuple[str, Path]:
    """The first of these minor versions that this machine has, or else a download of the first."""
    for version in versions:
        if python := installed_python(version):
            return version, python
    return versions[0], _downloaded_python(versions[0])


def installed_python(version: str) -> Path | None:
    """A working interpreter of this minor version, from PATH, pyenv or a conda environment."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [shutil.which(f"python{version}"), *sorted(pyenv.glob(f"versions/{version}.*/bin/python"))[::-1]]
    for candidate in filter(None, [*candidates, *_conda_pythons(version)]):
        # pyenv puts a shim on PATH for every version, and those of the inactive ones fail.
        with contextlib.suppress(BrokenEnvironmentError):
            return Path(describe(Path(candidate)).executable)
    return None


def _conda_pythons(version: str) -> list[str | None]:
    register = Path.home() / ".conda" / "environments.txt"  # conda, mamba and micromamba all keep it
    folders = register.read_text(encoding="utf-8", errors="replace").splitlines() if register.is_file() else []
    return [shutil.which(Path(folder, "bin", f"python{version}")) for folder in folders if folder]


def _downloaded_python(version: str) -> Path:
    missing = f"Python {version} is needed, but it is not on PATH, in pyenv or in a conda environment"
    advice = f"Install it with `pyenv install {version}` or `conda create -n py{version} python={version}`."
    if Version(version) < _OLDEST_DOWNLOAD:
        raise TpucasesError(f"{missing}, and uv has no download of it. {advice} Or use TensorFlow 2.2 or later.")
    notice(f"This machine has no Python {version}: asking uv for one.")
    try:
        run(["python", "install", "--no-bin", version], f"downloading Python {version}")
        finding = ["python", "find", "--system", "--no-project", version]
        return Path(run(finding, f"finding Python {version}").strip())
    except TpucasesError as error:
        raise TpucasesError(f"{missing}, and uv could not download it. {advice}\n{error}") from error
