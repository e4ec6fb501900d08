"""Tell the harness what the virtual TPU meets. A refused program gives zeros, so that one run finds every fault."""

import base64
import os
import re
import traceback
from typing import Any, Callable, Dict, Optional, Set

import jax
from jax._src.interpreters import pxla

from ...process.messages import Compiled, CompileRequest, Note
from ...virtual_tpu.compiler.server import compile_program
from ...virtual_tpu.jax.backend import Program, VirtualTpu
from ...virtual_tpu.jax.disguise import borrow_libtpu
from ...virtual_tpu.jax.launch import Lowering, giving_zeros
from ...virtual_tpu.jax.planning import planned
from ...virtual_tpu.limits import bytes_to_execute
from ...virtual_tpu.self_test import does_not_work
from ..errors import stop_if_ours
from ..messages import Accepted, NotExecuted, Place, Reached, Rejected, Unsure
from ..session import Session
from . import tracing
from .rounding import Comparer, FirstCall

_SIZES = {"argument": "argument", "output": "output", "alias": "alias", "temporary": "temp", "code": "generated_code"}
_NOTABLE_BYTES, _NOTABLE_FLOPS = 2**30, 1e11  # from which a single op is listed as a program
_MOST_COPIED_BYTES = 3e10  # about ten seconds


class RehearsedTpu(VirtualTpu):
    def __init__(self, session: Session) -> None:
        self._session, self._slice = session, session.request.slice
        super().__init__(
            self._slice.topology, self._slice.topology_options, self._slice.cores, bool(session.request.libtpu)
        )
        self._flags = session.shell_variables.get("LIBTPU_INIT_ARGS", "")  # which the warm compiler has too
        self._steps: Set[Any] = set()  # what the CPU runs for programs that are more than a single op
        self._comparer = Comparer(session)
        self._first_calls: Dict[Any, FirstCall] = {}  # by what the CPU runs, if a TPU would round its products
        self._refused: Set[int] = set()
        self._trying_one_op = False

    def install(self) -> None:
        super().install()
        pxla.ExecuteReplicated = _watching(pxla.ExecuteReplicated, self._steps, self._first_calls, self._session.ran)

    def start(self) -> Any:
        session = self._session
        self._reach()
        try:
            if self._has_libtpu:
                borrow_libtpu(session.request.libtpu, session.request.libtpu_variables)
            return super().start()
        except Exception as error:  # no fault of the script's
            session.give_up(does_not_work({"jax": jax.__version__}, error))

    def lower_for_tpu(self, lowering: Lowering) -> Any:
        try:
            return super().lower_for_tpu(lowering)
        except Exception as error:
            if self._trying_one_op:
                raise
            stop_if_ours(self._session, error)
            self._announce(lowering["jaxpr"])
            self._refuse(lowering["jaxpr"], error)
        self._refused.add(id(lowering))
        lowering.update(giving_zeros(lowering))
        return super().lower_for_tpu(lowering)

    def prepare(self, program: Program, load: Callable[[Lowering], Any]) -> Any:
        traced, session = program.lowering["jaxpr"], self._session
        if id(program.lowering) in self._refused:
            program.is_placeholder = True
            return self._as_step(self._zeros(program, load))
        single = tracing.is_single_op(traced)
        if not single:
            self._announce(traced)
        if not self._slice.compiler:
            return self._prepare_by_plan(program, load, single)
        answer = self._compiled(program)
        needed = sum(answer.sizes.get(part, 0) for part in ("output", "temporary"))
        if single and answer.sizes and needed < _NOTABLE_BYTES and answer.flops < _NOTABLE_FLOPS:
            return self._compared(program, load, load(program.lowering))
        if single:
            self._announce(traced)
        if answer.trouble:
            session.tell_once(Unsure(answer.trouble))
        elif not answer.sizes:
            self._reject(traced, answer)
        else:
            session.tell(Accepted(answer.sizes, answer.cached))
        loaded = self._executable(program, answer, load) if answer.sizes else None
        return self._as_step(self._compared(program, load, loaded) if loaded else self._zeros(program, load))

    def cannot_analyse(self, name: str, for_cpu: bool) -> None:
        of_the_cpu = "described the CPU's program, as there is no TPU compiler to ask"
        gave = of_the_cpu if for_cpu else "gave None, as nothing compiled that program"
        self._session.tell_once(Note(f"`{name}()` {gave}."))

    def _prepare_by_plan(self, program: Program, load: Callable[[Lowering], Any], single: bool) -> Any:
        plan, loaded, refusal = planned(program.lowering, load)
        small = max(plan.floor, plan.host_bytes * len(program.cores)) < _NOTABLE_BYTES and plan.flops < _NOTABLE_FLOPS
        if single and loaded and small:
            return self._compared(program, load, loaded)
        if single:
            self._announce(program.lowering["jaxpr"])
        self._session.tell(plan)
        if refusal:
            self._cannot_run(program, refusal)
        executed = loaded and self._may_execute(program, plan.host_bytes, plan.flops)
        return self._as_step(self._compared(program, load, loaded) if executed else self._zeros(program, load))

    def _compared(self, program: Program, load: Callable[[Lowering], Any], loaded: Any) -> Any:
        first_call = self._comparer.first_call(program.lowering, load)
        if first_call:
            self._first_calls[loaded] = first_call
        return loaded

    def _as_step(self, loaded: Any) -> Any:
        self._steps.add(loaded)
        return loaded

    def _reach(self) -> None:
        keras = {"keras": self._session.keras_version} if self._session.keras_version else {}
        self._session.tell_once(Reached("jax", {"jax": jax.__version__, **keras}))

    def _announce(self, traced: Any) -> None:
        self._reach()
        self._session.compiling(tracing.name_of(traced), tracing.data_shapes(traced))

    def _compiled(self, program: Program) -> Compiled:
        """By the warm compiler, which may abort and keeps its answers, unless the program needs this process."""
        text = program.module.operation.get_asm(enable_debug_info=False)
        own_flags = os.environ.get("LIBTPU_INIT_ARGS", "") != self._flags
        if not own_flags and "CustomSPMDPartitioning" not in text:  # which calls back into Python
            options = base64.b64encode(program.options.SerializeAsString()).decode()
            request = CompileRequest(self._slice.topology, self._slice.topology_options, form="mlir", options=options)
            return compile_program(self._slice.compiler, request, text.encode())
        try:
            executable = program.compiled()
        except Exception as error:
            return Compiled(error=str(error))
        stats = executable.get_compiled_memory_stats()
        sizes = {part: getattr(stats, f"{field}_size_in_bytes") for part, field in _SIZES.items()}
        return Compiled(sizes, executable.cost_analysis().get("flops", 0))

    def _refuse(self, traced: Any, error: BaseException) -> None:
        """JAX stops at the first op that it cannot lower, so each of the others is tried by itself."""
        lacking = tracing.lacking_on_tpu(traced)
        errors = [(self._error_of(op.equation), op) for op in lacking]
        for text, op in errors:
            if text:
                place = self._session.place(op.lines)
                self._session.tell(Rejected(text, op.name, None, place))
        text = f"{type(error).__name__}: {error}"
        if not any(text == other for other, _ in errors):
            # JAX chains the stack that made the op to the exception.
            made = traceback.walk_tb((error.__cause__ or error).__traceback__)
            place = self._session.place([(frame.f_code.co_filename, line) for frame, line in made])
            self._tell_rejected(traced, text, None if place == self._session.place() else place)

    def _error_of(self, equation: Any) -> str:
        self._trying_one_op = True
        try:
            alone = jax.jit(lambda *operands: equation.primitive.bind(*operands, **equation.params))
            alone.lower(*(jax.ShapeDtypeStruct(one.aval.shape, one.aval.dtype) for one in equation.invars))
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        finally:
            self._trying_one_op = False
        return ""

    def _reject(self, traced: Any, answer: Compiled) -> None:
        # Mosaic names the lines of a kernel, innermost first.
        lines = [(file, int(line)) for file, line in re.findall(r'"([^"\n]+)":(\d+):\d+', answer.error)]
        self._tell_rejected(traced, answer.error or answer.log, self._session.place(lines[::-1]), answer)

    def _tell_rejected(
        self, traced: Any, error: str, place: Optional[Place], answer: Optional[Compiled] = None
    ) -> None:
        op = tracing.blamed(traced, error)
        place = place or (self._session.place(op.lines) if op else None)
        log, aborted = (answer.log, bool(answer.signal)) if answer else ("", False)
        self._session.tell(Rejected(error, op.name if op else None, None, place, log, aborted))

    def _executable(self, program: Program, answer: Compiled, load: Callable[[Lowering], Any]) -> Any:
        """None if this machine cannot stand in for the chip."""
        needed = bytes_to_execute(answer.sizes["output"], answer.sizes["temporary"])
        if not self._may_execute(program, needed, answer.flops):
            return None
        try:
            return load(program.lowering)
        except Exception as error:
            self._cannot_run(program, str(error).splitlines()[0][:200])
            return None

    def _may_execute(self, program: Program, needed: int, flops: float) -> bool:
        traced, session = program.lowering["jaxpr"], self._session
        name = tracing.name_of(traced)
        if not session.may_execute(name, needed, flops, len(program.cores)):
            return False
        if tracing.bytes_copied_by_kernels(traced) * len(program.cores) > _MOST_COPIED_BYTES:
            session.tell_once(NotExecuted(name, "its kernels are too slow in Pallas's interpret mode"))
            return False
        return True

    def _cannot_run(self, program: Program, error: str) -> None:
        self._session.tell_once(
            NotExecuted(tracing.name_of(program.lowering["jaxpr"]), f"a CPU cannot run it ({error})")
        )

    def _zeros(self, program: Program, load: Callable[[Lowering], Any]) -> Any:
        loaded = load(giving_zeros(program.lowering))
        stats = loaded.get_compiled_memory_stats()
        self._session.require_room_for((stats.output_size_in_bytes - stats.alias_size_in_bytes) * len(program.cores))
        return loaded


def _watching(execute: Any, steps: Set[Any], first_calls: Dict[Any, FirstCall], ran: Callable[[], None]) -> Any:
    """JAX's class that runs a program. JAX calls an instance of it from C++ after the first time, and any other not."""

    class Step:
        def __init__(self, run: Any) -> None:
            self._run = run

        def __getattr__(self, name: str) -> Any:
            return getattr(self._run, name)

        def __call__(self, *arguments: Any) -> Any:
            if self._run.xla_executable in steps:
                ran()
            first_call = first_calls.pop(self._run.xla_executable, None)
            return first_call(self._run, arguments) if first_call else self._run(*arguments)

    def new(kind: type, loaded: Any, *arguments: Any, **named: Dict[str, Any]) -> Any:
        watched = loaded in steps or loaded in first_calls
        return Step(execute(loaded, *arguments, **named)) if watched else object.__new__(kind)

    return type(execute.__name__, (execute,), {"__new__": new})
