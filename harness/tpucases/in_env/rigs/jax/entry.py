"""What the core asks of a framework: its imports, its rig, and the control that runs before any case."""

import contextlib
import importlib
from typing import Any, Callable

import jax
import numpy as np

from ...process.channel import this_environment
from ...process.messages import CheckRequest
from ..rig import Tell, Unexecuted
from .rig import JaxRig

_SHARED = ("jax.experimental.pallas.tpu", "jax._src.pallas.mosaic.pallas_call_registration", f"{__package__}.listener")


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
            importlib.import_module(name)


def rig_for(request: CheckRequest, tell: Tell) -> JaxRig:
    if request.device in ("virtual-tpu", "tpu-compiler"):
        from ...virtual_tpu.jax.backend import VirtualTpu
        from ..listener import TracedTpu

        kind = TracedTpu if request.without_libtpu else VirtualTpu
        kind(request.topology, request.topology_options, request.cores, not request.without_libtpu).install()
        jax.config.update("jax_platforms", "tpu,cpu")
    return (CompilerRig if request.device == "tpu-compiler" else JaxRig)(request, tell)


def control(rig: JaxRig, request: CheckRequest, tell: Tell) -> None:
    """Name the environment, and show that plain work succeeds on every core."""
    tell(this_environment({"jax": jax.__version__, "cores": str(len(rig.devices()))}))
    result = rig.run(lambda x: x + 1, np.float32(1))
    assert float(result) == 2.0 and result.devices() == set(rig.devices())
