"""Tell the harness what the virtual TPU meets. A refused step gives zeros, so that one run finds every fault."""

import functools
import re
from typing import Any, List, Optional

import tensorflow as tf

from ...process.messages import Note
from ...virtual_tpu.launch import Listener, Program
from .. import messages
from ..rounding import Rounding
from ..session import Session, is_too_slow
from . import rounding
from .origins import Origins
from .padding import much_padding

# ResNet-50's training step has 17,600. Twice as many take XLA's compiler for the CPU minutes.
_MOST_TENSORS = 20_000


class Reporter(Listener):
    executes_with_xla = False

    def __init__(self, session: Session, origins: Origins) -> None:
        self._session, self._origins = session, origins
        self._announced: List[Program] = []
        self._rounding = Rounding(session, rounding.REMARK, rounding.FIX)

    def running(self, program: Program) -> None:
        session = self._session
        if not any(program is other for other in self._announced):
            self._announced.append(program)
            keras = {"keras": session.keras_version} if session.keras_version else {}
            session.tell_once(messages.Reached("tensorflow", {"tensorflow": tf.__version__, **keras}))
            session.compiling(self._name(program), [shape for shape in program.shapes if shape])
        session.ran()

    def compiled(self, program: Program) -> None:
        self._session.tell(messages.Accepted(program.compiled.sizes, program.compiled.cached))
        self._warn_of_padding(program)

    def wants_estimate(self, program: Program, rough: Any) -> bool:
        """It decides whether the step is executed, and warns at four times the chip's memory."""
        may_warn = rough.peak_bytes > 2 * self._session.request.core_bytes
        if rough.tensors > _MOST_TENSORS and may_warn:
            text = f"{self._name(program)} has too many ops for an estimate of its memory, which would take minutes."
            self._session.tell_once(Note(text))
        return bool(
            rough.tensors <= _MOST_TENSORS and (may_warn or not is_too_slow(rough.flops, program.step.replicas))
        )

    def planned(self, program: Program) -> None:
        assert program.plan is not None
        self._session.tell(program.plan)
        self._warn_of_padding(program)

    def _warn_of_padding(self, program: Program) -> None:
        padding = much_padding(program.hlo)
        if padding:
            self._session.tell_once(messages.Warned("much-padding", padding))

    def refused(self, program: Program, error: Exception) -> None:
        for one in program.unsupported:
            self._session.tell(messages.Unsupported(one.op, one.dtype, *self._origins.of(one.origins)))
        if not program.unsupported:
            self._reject(program, str(error), aborted=False)

    def aborted(self, program: Program) -> None:
        self._reject(program, program.compiled.log, aborted=True)

    def may_execute(self, program: Program) -> bool:
        return self._session.may_execute(self._name(program), *program.cost)

    def first_executing(self, program: Program, library: Any, values: List[Any]) -> None:
        make_twin = functools.partial(rounding.twin_of, program.step, library, values, self._origins)
        self._rounding.compare(self._name(program), make_twin)

    def giving_zeros(self, size: int) -> None:
        self._session.require_room_for(size)

    def cannot(self, reason: str, program: Optional[Program]) -> None:
        if program is not None and program.accepted:
            self._session.tell_once(messages.NotExecuted(self._name(program), reason))
        else:
            self._session.tell_once(messages.Unsure(f"The virtual TPU cannot judge a step: {reason}."))

    def _reject(self, program: Program, error: str, aborted: bool) -> None:
        layer, place = self._origins.named_in(error, program.step.graph)
        log = program.compiled.log if program.compiled else ""
        self._session.tell(messages.Rejected(error, None, layer, place, log, aborted))

    def _name(self, program: Program) -> str:
        graph = program.step.graph
        while re.match(r"(\w+_)?(while|cond|switch_case)_(\w+_)?\d+$", graph.name):  # out to the user's own function
            graph = graph.outer_graph
        return self._session.keras_step or str(graph.name)
