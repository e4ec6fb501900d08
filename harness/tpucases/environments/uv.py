"""Calls to uv, and finding a Python for it."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from packaging.version import Version

from ..base.errors import BrokenEnvironmentError, TpucasesError
from ..base.terminal import notice
from .packages import describe
from .recipes import Request
from .settings import Settings, read_settings, uv_variables
from .tether import tethered
from .uv_errors import UnresolvedError, UvError, blame  # noqa: F401 - callers of `run` catch them from here

HERE = Path()  # the user's working folder, where the relative paths in uv's variables start
_PROGRESS_SECONDS = 15
_OLDEST_DOWNLOAD = Version("3.8")
_COMPILE = ("pip", "compile", "-", "--no-header", "--no-annotate")


def run(arguments: Sequence[str | Path], doing: str, folder: Path, stdin: str | None = None) -> str:
    from uv import find_uv_bin

    settings, pipe = read_settings(), subprocess.PIPE
    with (
        _piped(settings) as file,
        subprocess.Popen(
            [find_uv_bin(), *arguments, f"--config-file=/dev/fd/{file}", "--color=never", "--no-progress"],
            cwd=folder,
            env=uv_variables(),
            pass_fds=[file],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
            errors="surrogateescape",
        ) as process,
        tethered(process.pid),  # it stays in our process group, so that git can ask for a password
    ):
        output, complaint = _wait(process, stdin, doing)
    if process.returncode:
        held_back = bool(settings.value("exclude-newer")) and "--exclude-newer" not in arguments
        raise blame(doing, complaint, pinned=list(arguments[:2]) == ["pip", "install"], held_back=held_back)
    return output


@contextlib.contextmanager
def _piped(settings: Settings) -> Iterator[int]:
    """They may hold a password, so they never touch the disk."""
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as file:
            file.write(msgspec.toml.encode(settings.table))
        yield reading


def _wait(process: "subprocess.Popen[str]", stdin: str | None, doing: str) -> tuple[str, str]:
    waited = 0
    while True:
        try:
            return process.communicate(None if waited else stdin, timeout=_PROGRESS_SECONDS)
        except subprocess.TimeoutExpired:
            waited += _PROGRESS_SECONDS
            notice(f"  still {doing} ({waited} s)")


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
        run(arguments, f"resolving {wanted}", HERE, "\n".join(request.requirements))
        return output.read_text(encoding="utf-8").splitlines()


def refreshing(packages: Sequence[str]) -> list[str]:
    """The options with which uv does not trust its own copy of these."""
    return [] if read_settings().flag("offline") else [f"--refresh-package={name}" for name in packages]


def hashes(pin: str, package: str, python: Path) -> str:
    """The hash of the file at a pin's address today, or the commit of its branch."""
    arguments: list[str | Path] = [*_COMPILE, "--python", python, "--no-deps", "--generate-hashes"]
    return run([*arguments, *refreshing([package])], f"fetching {pin}", HERE, pin)


def install(folder: Path, python: Path, pins: Sequence[str], name: str, afresh: Sequence[str] = ()) -> None:
    """Make a virtual environment that holds these pins and no more. Those `afresh` never come from an earlier build."""
    run(["venv", "--no-project", "--allow-existing", "--python", python, folder], f"creating {name}", HERE)
    if pins:
        # Without bytecode, importing TensorFlow takes twice as long.
        arguments = ["pip", "install", "--no-deps", "--compile-bytecode", "-r", "-"]
        arguments += [f"--reinstall-package={package}" for package in afresh]
        run([*arguments, "--python", folder / "bin" / "python"], f"installing {name}", HERE, "\n".join(pins))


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


def downloaded_python(version: str, folder: Path) -> Path:
    missing = f"Python {version} is needed, but it is not on PATH, in pyenv or in a conda environment"
    advice = f"Install it with `pyenv install {version}` or `conda create -n py{version} python={version}`."
    if Version(version) < _OLDEST_DOWNLOAD:
        raise TpucasesError(f"{missing}, and uv has no download of it. {advice} Or use TensorFlow 2.2 or later.")
    notice(f"This machine has no Python {version}: asking uv for one.")
    try:
        run(["python", "install", "--no-bin", version], f"downloading Python {version}", folder)
        finding = ["python", "find", "--system", "--no-project", version]
        return Path(run(finding, f"finding Python {version}", folder).strip())
    except TpucasesError as error:
        raise TpucasesError(f"{missing}, and uv could not download it. {advice}\n{error}") from error
