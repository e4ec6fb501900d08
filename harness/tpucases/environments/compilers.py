"""The environments that hold Google's TPU compiler, and how to load it safely. No other environment has libtpu."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import BrokenEnvironmentError, CompilerUnavailableError, TpucasesError
from ..base.files import PACKAGE, cache_folder
from ..in_env.process.messages import ServeCompiler
from ..machine import compiler_allowed, require_compiler_host
from ..processes import Child, SilenceError, import_timeout
from . import fingerprint
from .building import build, build_layer, find
from .cache import Built
from .recipes import NOT_ON_LINUX_ARM, Recipe, Request
from .uv_errors import NOT_OFFERED, UnresolvedError, UvError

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
    fake_worker: tuple[str, ...] = ()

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


_GLUE = ("server.py", "worker.py", "pjrt.py")
# The table of a program's largest buffers is logged as an error.
_OWN = {"TPU_LOG_DIR": "disabled", "TPU_STDERR_LOG_LEVEL": "2", "OPENBLAS_NUM_THREADS": "1"}
_INHERITED = ("PATH", "LIBTPU_INIT_ARGS")  # the second holds the compiler's flags


class WarmCompiler(contextlib.AbstractContextManager["WarmCompiler"]):
    """The harness's end of the compiler's server, which stays up between programs.

    A child compiles by giving `address` to `compile_program`. libtpu is loaded at the first program not cached.
    """

    def __init__(self, compiler: Compiler, remember: bool = True) -> None:
        python, self.is_fake = compiler.python, bool(compiler.fake_worker)
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._child = Child(python, "virtual_tpu.compiler.server", {**env, **compiler_variables(Path(".")), **_OWN})
        self.address = str(self._child.scratch / "compiler")
        decides = hashlib.sha256(f"{fingerprint.of_environment(python)} {env.get('LIBTPU_INIT_ARGS')}".encode())
        for name in _GLUE:
            decides.update((PACKAGE / "in_env/virtual_tpu/compiler" / name).read_bytes())
        try:
            orders = ServeCompiler(
                self.address,
                "" if self.is_fake else str((cache_folder() if remember else self._child.scratch) / "programs"),
                decides.hexdigest(),
                list(compiler.fake_worker),
            )
            self._child.ask(orders, import_timeout())
        except BaseException as error:
            self.close()
            if isinstance(error, SilenceError):
                raise BrokenEnvironmentError(error.described("The TPU compiler", import_timeout())) from None
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close()
