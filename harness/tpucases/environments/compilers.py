"""The environments that hold Google's TPU compiler, and how to load it safely. No other environment has libtpu."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import CompilerUnavailableError, TpucasesError
from ..machine.chips import CHIPS, DEFAULT_CHIP, MEMORY_GIB, choose_chip  # noqa: F401 - release 1 had these here
from ..machine.host import compiler_allowed, require_compiler_host
from .faults import NOT_OFFERED, UnresolvedError, UvError
from .recipes import NOT_ON_LINUX_ARM, Recipe, Request
from .store import Built, build, build_layer, find

# The calls into JAX and libtpu are particular to a version, so both are built from their locks: hence one Python.
_PYTHON = ("3.11",)
_KERNELS = ("tensorflow-tpu==2.19.1", "libtpu==0.0.10", "jax==0.5.2", "jaxlib==0.5.1")
_KERAS_2 = ("tf-keras==2.19.0", f"tensorflow-addons==0.23.0; {NOT_ON_LINUX_ARM}")

# TensorFlow's own TPU kernels, with the libtpu and the JAX of their time.
TPU_KERNELS = Recipe("tpu-kernels", _PYTHON, lambda: Request((*_KERNELS, *_KERAS_2), "2025-09-12"), "2.3 GB")
# A recent compiler with no TensorFlow. It takes HLO that any TensorFlow exported.
COMPILER = Recipe("tpu-compiler", _PYTHON, lambda: Request(("jax==0.10.2", "libtpu==0.0.42.1")), "1.3 GB")
# Older than that of every JAX that can be built, for the case of versions out of step.
OLDER_LIBTPU = Recipe("older-libtpu", ("3.11", "3.12", "3.13"), lambda: Request(("libtpu==0.0.10",)), "about 0.3 GB")


@dataclass(frozen=True)
class Compiler:
    """A compiler that is installed."""

    python: Path  # an interpreter that has it, and jaxlib
    libtpu: Path | None  # its package's folder
    # For tests: the arguments with which `python` runs a worker in libtpu's place. None of its answers is ever stored.
    stand_in: tuple[str, ...] = ()

    @classmethod
    def inside(cls, built: Built) -> "Compiler":
        return cls(built.python, built.site_packages / "libtpu")


def general_compiler(install: bool) -> Compiler | None:
    """The one for programs of any TensorFlow. Unless it may be installed, None if it is not there yet."""
    built = build_compiler(COMPILER) if install else find(COMPILER)
    return Compiler.inside(built) if built else None


def build_compiler(recipe: Recipe) -> Built:
    """One of the recipes above, built first if need be. An unfit machine is refused before any download."""
    require_compiler_host()
    with _installing_libtpu():
        return build(recipe)


def add_libtpu(base: Built, pins: Sequence[str]) -> Built:
    """A layer on an environment, with pins that bring libtpu."""
    with _installing_libtpu():
        return build_layer(base, pins)


@contextlib.contextmanager
def _installing_libtpu() -> Iterator[None]:
    if not compiler_allowed():
        raise TpucasesError("This needs the TPU compiler, and TPUCASES_NO_COMPILER says that there is none. Unset it.")
    try:
        yield
    except TpucasesError as error:
        raise CompilerUnavailableError(f"The TPU compiler cannot be installed: {_cause(error)}.") from error


def _cause(error: TpucasesError) -> str:
    if not isinstance(error, UvError):
        return str(error).rstrip(".")
    lacking = isinstance(error, UnresolvedError) or error.cause == NOT_OFFERED
    if "libtpu" in error.said and (lacking or "403" in error.said):
        return "the package index refuses libtpu, or has no release of it that fits"
    return error.cause or f"uv said: {' '.join(error.said.split()).rstrip('.')}"


def compiler_variables(log_folder: Path, root: Path = Path("/")) -> dict[str, str]:
    """The variables for a process that loads libtpu only to compile. They override the user's own."""
    require_compiler_host(root)
    return {
        "TPU_SKIP_MDS_QUERY": "1",
        # With no chip the host-wide lock guards nothing, and would only make compilations fail one another.
        "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",
        "TPU_LOAD_LIBRARY": "1",
        "TPU_LOG_DIR": str(log_folder),
        "JAX_PLATFORMS": "cpu",
        "CUDA_VISIBLE_DEVICES": "-1",
        # What libtpu would have asked the metadata server. The chip to compile for is named in each compilation.
        "TPU_WORKER_HOSTNAMES": "localhost",
        "TPU_ACCELERATOR_TYPE": "v5litepod-4",
    }
