"""What a rehearsal learns from a call that is really executed."""

from typing import Any, Callable, Optional

import jax

from ...virtual_tpu.jax.launch import Call, JaxProgram
from ..messages import Place
from ..nans import Nans
from ..session import Session
from .kernels import Kernels, kernels_of
from .nans import cause_of_nan, made_nan
from .origins import name_of
from .rounding import Comparer
from .twins import Repeatable


class Executed:
    def __init__(self, session: Session, comparer: Comparer) -> None:
        self._session, self._comparer = session, comparer
        self._nans, self._kernels = Nans(session, comparer.rounding), Kernels(session)

    def execute(self, program: JaxProgram, call: Call, reject: Callable[[str, Optional[Place]], None]) -> Any:
        """`reject` is given each error of the TPU interpreter's."""
        is_first, session = program.executions == 1, self._session
        name = session.keras_step or name_of(program.traced)
        kernels = kernels_of(program.traced) if is_first else []
        repeatable = None
        if (kernels or self._nans.watches(name)) and not program.is_minor and not call.run.mut:
            with self._nans.checking(name), jax.transfer_guard("allow"):
                repeatable = Repeatable(program, call)
        compares = is_first and self._comparer.is_worth_it(program)
        outputs = self._comparer.execute(program, call) if compares else program.execute(call)
        with self._nans.checking(name), jax.transfer_guard("allow"):
            if repeatable:
                jax.block_until_ready(outputs)  # two programs with collectives must not run at once
            faults = self._kernels.faults(kernels, repeatable, outputs)
            for fault in faults:
                reject(fault.error, session.place(fault.op.lines))
            if repeatable and self._nans.watches(name) and made_nan(repeatable, outputs):
                cause = None if faults else cause_of_nan(session, repeatable, outputs)
                self._nans.settle(name, program.executions, cause)
        return outputs
