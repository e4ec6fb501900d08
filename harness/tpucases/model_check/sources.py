"""Where the model lives: in a child process that loaded its file, or in this process."""

import traceback
from pathlib import Path
from typing import Any

import msgspec

from ..base.errors import TpucasesError
from ..base.masking import masked
from ..environments.compilers import Compiler, compiler_variables
from ..frameworks import FRAMEWORKS
from ..in_env.process.messages import Failed, ModelRequest, Refused
from ..in_env.rehearsal.messages import Protection
from ..machine import DEFAULT_CORES, topology
from ..processes import Child, SilenceError, broken_environment
from ..rehearsal.memory import DOUBTFUL_ESTIMATE, unmeasured
from ..rehearsal.request import Access, raise_if_refused
from .request import Request

_IMPORT_SECONDS = 600


def _options(request: Request) -> dict[str, Any]:
    """Nothing is executed, so a step needs the CPU compiler's plan only if that could be large enough to warn of."""
    harmless = None if request.compiler else DOUBTFUL_ESTIMATE * unmeasured(request.chip).limit_bytes
    return {**msgspec.to_builtins(request), "harmless_bytes": harmless}


class ModelInChild:
    def __init__(
        self, python: Path, request: Request, timeout: float, compiler: Compiler | None, access: Access, scratch: Path
    ) -> None:
        """`scratch` is the one folder in which its writes are real."""
        self._python, self._timeout, self._access = python, timeout, access
        self._ready = False
        env = access.variables()
        options, self._framework = _options(request), FRAMEWORKS[request.framework]
        if self._framework.with_libtpu:
            env.setdefault("KERAS_BACKEND", request.framework)  # for a saved model, which names no backend
            if compiler and compiler.libtpu:
                options.update(libtpu=str(compiler.libtpu), libtpu_variables=compiler_variables(Path("disabled")))
            options.update(topology=topology(request.chip, DEFAULT_CORES), cores=DEFAULT_CORES)
        self._child = Child(python, "model_check.start", env, in_scratch=False, timeout=timeout)
        required = (request.is_factory or request.trust) and not access.unprotected
        self._child.tell(Protection(request.path, access.network, required, [str(scratch)], access.hidden_files()))
        self._child.tell(ModelRequest(options))

    def ask(self, **request: Any) -> dict[str, Any]:
        try:
            answer = None if self._ready else self._start()
            if not isinstance(answer, Failed):
                answer = self._child.ask(ModelRequest(request), self._timeout)
        except SilenceError as silence:
            if not self._ready:
                raise broken_environment(self._python, silence.output, self._framework.title) from None
            return {"unknown": silence.described(self._framework.title, self._timeout)}
        if isinstance(answer, Refused):
            raise TpucasesError(answer.reason + self._access.behind(answer.reason))
        return {"unknown": masked(answer.error)} if isinstance(answer, Failed) else dict(answer.facts)

    def _start(self) -> Any:
        raise_if_refused(self._child.hear(_IMPORT_SECONDS))
        started, self._ready = self._child.hear(_IMPORT_SECONDS), True
        return started

    def close(self) -> None:
        self._child.close()


class ModelInProcess:
    """A notebook's model, whose classes no other process could import."""

    def __init__(self, model: Any, request: Request) -> None:
        self._model, self._options = model, _options(request)
        self._exporter: Any = None

    def ask(self, **request: Any) -> dict[str, Any]:
        from ..in_env.model_check.tensorflow.backend import OtherBackendError, require_tensorflow_backend
        from ..in_env.model_check.tensorflow.programs import Programs
        from ..in_env.process.channel import RefusalError

        try:
            require_tensorflow_backend()
            self._exporter = self._exporter or Programs(self._model, self._options)
            return dict(self._exporter.export(**request))
        except RefusalError as error:
            raise TpucasesError(str(error)) from error
        except OtherBackendError as error:
            return {"unknown": str(error)}
        except Exception:
            return {"unknown": masked(traceback.format_exc())}

    def close(self) -> None:
        self._exporter = None
