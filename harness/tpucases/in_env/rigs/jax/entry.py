"""What a check's process needs of JAX: its imports, its rig, and the control that runs before any case."""

import contextlib
import importlib
from typing import Any, Callable, NoReturn

import jax
import numpy as np

from ...process.channel import this_environment
from ...process.messages import CheckRequest, VirtualSlice
from ...virtual_tpu.launch import Program
from ...virtual_tpu.limits import LimitError
from ..listener import CaseListener
from ..rig import Tell, Unexecuted
from .rig import JaxRig

_SHARED = (
    "jax.experimental.pallas.tpu",
    "jax._src.pallas.mosaic.pallas_call_registration",
    "...virtual_tpu.jax.backend",
)


class _Listener(CaseListener):
    wants_sizes = False  # a case that needs them asks for them, and no other should fail for their lack

    def may_execute(self, program: Program) -> bool:
        """JAX asks as it compiles, and a case that has libtpu may compile a large program only to read its memory."""
        return program.has_compiler or super().may_execute(program)

    def cannot(self, limit: LimitError, program: Any) -> NoReturn:
        """The CPU's compiler shares its first passes with the TPU's, so its error may be the one that a case shows."""
        if limit.__cause__:
            raise limit.__cause__
        super().cannot(limit, program)


class CompilerRig(JaxRig):
    def compile(self, function: Callable[..., Any], **options: Any) -> Any:
        """A call compiles the function for its arguments, and executes nothing."""
        jitted = super().compile(function, **options)

        def call(*arguments: Any, **named: Any) -> Unexecuted:
            jitted.lower(*arguments, **named).compile()
            return Unexecuted()

        call.lower = jitted.lower  # type: ignore[attr-defined]
        return call


def preload() -> None:
    for name in _SHARED:
        with contextlib.suppress(Exception):
            importlib.import_module(name, __package__)


def rig_for(request: CheckRequest, tell: Tell) -> JaxRig:
    if request.device in ("virtual-tpu", "tpu-compiler"):
        from ...virtual_tpu.jax.backend import VirtualTpu

        listener = _Listener()
        slice_ = VirtualSlice(request.cores, request.topology, request.topology_options, compiler="")
        VirtualTpu(slice_, listener, has_libtpu=not request.without_libtpu).install()
        jax.config.update("jax_platforms", "tpu,cpu")
    return (CompilerRig if request.device == "tpu-compiler" else JaxRig)(request, tell)


def control(rig: JaxRig, request: CheckRequest, tell: Tell) -> None:
    """Name the environment, and show that plain work succeeds on every core."""
    tell(this_environment({"jax": jax.__version__, "cores": str(len(rig.devices()))}))
    result = rig.run(lambda x: x + 1, np.float32(1))
    assert float(result) == 2.0 and result.devices() == set(rig.devices())
