"""What is true of this machine and of one environment on it. Nothing here judges."""

import contextlib
import os
import re
from pathlib import Path

import msgspec
import psutil

from ..base.errors import TpucasesError
from ..base.files import MANIFEST
from ..base.masking import masked
from ..environments.compilers import compiler_variables
from ..environments.packages import installed_packages, required_versions
from ..frameworks import TENSORFLOW, Framework
from ..in_env.process.messages import Failed, ImportRequest
from ..machine import Target, compiler_allowed, gpu_count, tpu_chips
from ..processes.child import Child, SilenceError
from ..processes.variables import base_variables

_PACKAGES = re.compile(
    r"tensorflow(-(cpu|gpu|tpu|addons))?|tf-nightly.*|(tf-)?keras|libtpu(-nightly)?|jax(lib)?|flax|optax|numpy"
)
# Only these are ever shown. Any other variable may hold a secret.
_VARIABLES = (
    *("TPU_NAME", "TPU_LOAD_LIBRARY", "TPU_LIBRARY_PATH", "TPU_ACCELERATOR_TYPE", "COLAB_TPU_ADDR"),
    *("NEXT_PLUGGABLE_DEVICE_USE_C_API", "TF_PLUGGABLE_DEVICE_LIBRARY_PATH", "TF_USE_LEGACY_KERAS", "KERAS_BACKEND"),
    *("JAX_PLATFORMS", "JAX_PLATFORM_NAME"),
)
_CHIP_FILE = re.compile(r"/dev/(accel|vfio/)\d+")
_LOCK_FILE = "/tmp/libtpu_lockfile"
_OUR_MARKS = (MANIFEST, "tpucases-ready")  # the Makefile leaves the second in .venv


class Import(msgspec.Struct, frozen=True, omit_defaults=True):
    version: str | None = None
    error: str | None = None
    libtpu: bool | None = None
    cuda: bool | None = None


class Holder(msgspec.Struct, frozen=True):
    pid: int
    name: str  # not its command line, which may hold a secret
    file: str


class Facts(msgspec.Struct, frozen=True):
    interpreter: str
    python: str
    chips: list[str]
    gpus: int
    packages: dict[str, str]
    imports: dict[str, Import]
    variables: dict[str, str]
    holders: list[Holder]
    made_by_tpucases: bool = False
    framework: str = "tensorflow"
    required: dict[str, str] = {}  # the versions of these packages that the framework asks for, on a TPU
    built_as: str = ""  # its name in the cache, if it is one of `tpucases envs`


def gather(
    python: Path, timeout: float, root: Path = Path("/"), framework: Framework = TENSORFLOW, compiler: bool = True
) -> Facts:
    chips = tpu_chips(root)
    env = {**base_variables(), **framework.device_variables(Target("cpu"), None)}
    with contextlib.suppress(TpucasesError):  # beside a real chip libtpu stays off, for a running job's sake
        env.update(compiler_variables(Path("."), root) if compiler_allowed(compiler) else {})
    with Child(python, "doctor", env, timeout=timeout) as probe:
        path, prefix = probe.described.path, Path(probe.described.prefix)
        packages = _of_interest(installed_packages(path))
        imports = _imports(probe, framework, packages, timeout)
    return Facts(
        interpreter=str(python),
        python=probe.described.python,
        chips=chips,
        gpus=gpu_count(root),
        packages=dict(sorted(packages.items())),
        imports=imports,
        variables={name: masked(os.environ[name]) for name in _VARIABLES if name in os.environ},
        holders=_holders(bool(chips)),
        made_by_tpucases=any((prefix / mark).exists() for mark in _OUR_MARKS),
        built_as=prefix.name if (prefix / MANIFEST).exists() else "",
        framework=framework.name,
        required=_of_interest(required_versions(path, framework.name, "tpu")),
    )


def _of_interest(by_package: dict[str, str]) -> dict[str, str]:
    return {name: version for name, version in by_package.items() if _PACKAGES.fullmatch(name)}


def _imports(probe: Child, framework: Framework, packages: dict[str, str], timeout: float) -> dict[str, Import]:
    found = {}
    for module in [*framework.probed, *(name.replace("-", "_") for name in framework.companions if name in packages)]:
        try:
            answer = probe.ask(ImportRequest(module), timeout)
        except SilenceError as silence:
            fatal = [line for line in silence.output.splitlines() if re.match(r"F\d{4} |\S+ \S+: F ", line)]
            last_words = SilenceError(silence.status, fatal[0] if fatal else silence.output)
            answer = Failed(last_words.described("The import", timeout))
        if isinstance(answer, Failed):
            found[module] = Import(error=masked(answer.error)[:1000])
            break
        found[module] = msgspec.convert(vars(answer), Import)
    return found


def _holders(has_chips: bool) -> list[Holder]:
    """Only an administrator sees the open files of other users' processes."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            held = [file.path for file in process.open_files() if file.path == _LOCK_FILE]
            if has_chips:  # psutil lists regular files only
                held += filter(_CHIP_FILE.fullmatch, map(os.path.realpath, Path(f"/proc/{process.pid}/fd").iterdir()))
            found += [Holder(process.pid, process.name(), file) for file in held[-1:]]
    return found
