"""The harness's end of the warm TPU compiler. in_env/virtual_tpu/compiler/server.py is the other."""

import contextlib
import hashlib
import os
from pathlib import Path

from ..base.errors import BrokenEnvironmentError
from ..base.files import PACKAGE, cache_folder
from ..in_env.process.messages import ServeCompiler
from ..processes import Child, SilenceError, import_timeout
from . import fingerprint
from .compilers import Compiler, compiler_variables

_GLUE = ("server.py", "worker.py", "pjrt.py")
# The table of a program's largest buffers is logged as an error.
_OWN = {"TPU_LOG_DIR": "disabled", "TPU_STDERR_LOG_LEVEL": "2", "OPENBLAS_NUM_THREADS": "1"}
_INHERITED = ("PATH", "LIBTPU_INIT_ARGS")  # the second holds the compiler's flags


class WarmCompiler(contextlib.AbstractContextManager["WarmCompiler"]):
    """A child compiles by giving `address` to `compile_program`. libtpu is loaded at the first program not cached."""

    def __init__(self, compiler: Compiler, remember: bool = True) -> None:
        python, self.is_stand_in = compiler.python, bool(compiler.stand_in)
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._child = Child(python, "virtual_tpu.compiler.server", {**env, **compiler_variables(Path(".")), **_OWN})
        self.address = str(self._child.scratch / "compiler")
        decides = hashlib.sha256(f"{fingerprint.of_environment(python)} {env.get('LIBTPU_INIT_ARGS')}".encode())
        for name in _GLUE:
            decides.update((PACKAGE / "in_env/virtual_tpu/compiler" / name).read_bytes())
        try:
            orders = ServeCompiler(
                self.address,
                "" if self.is_stand_in else str((cache_folder() if remember else self._child.scratch) / "programs"),
                decides.hexdigest(),
                list(compiler.stand_in),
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
