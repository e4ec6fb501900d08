"""Where the model lives: in a child process that loaded its file, or in this process."""

import os
import traceback
from pathlib import Path
from typing import Any

import msgspec

from ...base.errors import TpucasesError
from ...child.core.messages import Failed, ModelRequest, Refused
from ...environments.compilers import Compiler, compiler_variables
from ...frameworks import FRAMEWORKS
from ...machine.chips import DEFAULT_CORES, topology
from ...processes import Child, SilenceError, broken_environment
from ...processes.variables import CPU_ONLY, base_variables
from ..memory import DOUBTFUL_ESTIMATE, unmeasured
from .request import Request

_IMPORT_SECONDS = 600


def _options(request: Request) -> dict[str, Any]:
    """Nothing is executed, so a step needs the CPU compiler's plan only if that could be large enough to warn of."""
    harmless = None if request.compiler else DOUBTFUL_ESTIMATE * unmeasured(request.chip).limit_bytes
    return {**msgspec.to_builtins(request), "harmless_bytes": harmless}


class ModelInChild:
    def __init__(self, python: Path, request: Request, timeout: float, compiler: Compiler | None) -> None:
        self._python, self._timeout, self._ready = python, timeout, False
        env = {**base_variables(), **CPU_ONLY}
        if backend := os.environ.get("KERAS_BACKEND"):  # the user's choice, never ours
            env["KERAS_BACKEND"] = backend
        else:
            del env["KERAS_BACKEND"]
        options, self._framework = _options(request), FRAMEWORKS[request.framework]
        if self._framework.with_libtpu:
            env.setdefault("KERAS_BACKEND", request.framework)  # for a saved model, which names no backend
            if compiler and compiler.libtpu:
                options.update(libtpu=str(compiler.libtpu), libtpu_variables=compiler_variables(Path("disabled")))
            options.update(topology=topology(request.chip, DEFAULT_CORES), cores=DEFAULT_CORES)
        self._child = Child(python, f"{request.framework}.model.serve", env, in_scratch=False, timeout=timeout)
        self._child.tell(ModelRequest(options))

    def ask(self, **request: Any) -> dict[str, Any]:
        try:
            self._ready = self._ready or bool(self._child.hear(_IMPORT_SECONDS))
            answer = self._child.ask(ModelRequest(request), self._timeout)
        except SilenceError as silence:
            if not self._ready:
                raise broken_environment(self._python, silence.output, self._framework.title) from None
            return {"unknown": silence.described(self._framework.title, self._timeout)}
        if isinstance(answer, Refused):
            raise TpucasesError(answer.reason)
        return {"unknown": answer.error} if isinstance(answer, Failed) else dict(answer.facts)

    def close(self) -> None:
        self._child.close()


class ModelInProcess:
    """A notebook's model, whose classes no other process could import."""

    def __init__(self, model: Any, request: Request) -> None:
        self._model, self._options = model, _options(request)
        self._exporter: Any = None

    def ask(self, **request: Any) -> dict[str, Any]:
        from ...child.core.channel import RefusalError
        from ...child.tensorflow.model.backend import OtherBackendError, require_tensorflow_backend
        from ...child.tensorflow.model.programs import Programs

        try:
            require_tensorflow_backend()
            self._exporter = self._exporter or Programs(self._model, self._options)
            return dict(self._exporter.export(**request))
        except RefusalError as error:
            raise TpucasesError(str(error)) from error
        except OtherBackendError as error:
            return {"unknown": str(error)}
        except Exception:
            return {"unknown": traceback.format_exc()}

    def close(self) -> None:
        self._exporter = None
