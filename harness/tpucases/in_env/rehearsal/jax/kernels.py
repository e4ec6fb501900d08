"""Put the Pallas kernels of a program's first call through JAX's TPU interpreter, which checks each access."""

import functools
from typing import Any, Callable, Dict, List, Optional, Sequence, Set, Tuple

import jax
import numpy as np

from ...process.messages import Note
from ...virtual_tpu.jax.private_names import cpu_lowering_of, mlir, unset_memory_zeroed
from ...virtual_tpu.jax.tracing import KERNEL, Op, ops_of
from ...virtual_tpu.limits import LimitError
from ..messages import Warned
from ..nans import Cause
from ..session import Session
from ..user_files import is_users
from .interpreter import TOO_SLOW, Fault, Interpreter, unsupported, work_of
from .origins import name_of_kernel
from .twins import Repeatable, lowered_by, parts_of

_WORK_OF_A_KERNEL = 10_000  # about ten seconds
_WORK_OF_A_SCRIPT = 3 * _WORK_OF_A_KERNEL
_MOST_SAMPLES = 8  # of one kernel's operands, from the cores and the turns of a loop

Samples = Dict[Tuple[bytes, ...], Sequence[Any]]  # by the integers among them, which decide what is accessed


def kernels_of(program: Any) -> List[Op]:
    return [op for op in ops_of(program) if _is_for_the_chip(op)]


def _is_for_the_chip(op: Op) -> bool:
    return op.name == KERNEL and not op.equation.params["interpret"]


def is_users_kernel(kernel: Op) -> bool:
    return is_users(kernel.equation.params["jaxpr"].debug_info.func_src_info.partition(" at ")[2])


class Kernels:
    def __init__(self, session: Session) -> None:
        self._session, self._interpreter = session, Interpreter(_WORK_OF_A_SCRIPT)
        self._checked: Set[Any] = set()

    def faults(self, kernels: List[Op], call: Optional[Repeatable], outputs: List[Any]) -> List[Fault]:
        """`call` is None if it cannot be repeated."""
        chosen = {_identity(op): op for op in kernels if self._may_check(op, call)}
        if call is None or not chosen:
            return []
        samples: Dict[Any, Samples] = {identity: {} for identity in chosen}

        def sampling(op: Op) -> Any:
            if not _is_for_the_chip(op) or _identity(op) not in chosen:
                return op.equation
            return _showing_operands(op.equation, functools.partial(_keep, samples[_identity(op)]))

        try:
            with unset_memory_zeroed():
                zeroed = call.again(sampling)
            if any(map(is_users_kernel, kernels)) and any(map(_is_far_from, outputs, zeroed)):
                cause = unset_memory(self._session, kernels)
                text = f"An integer result is wrong. {cause.text}"
                self._session.tell_once(Warned(cause.sign, text, cause.place, cause.fix))
        except Exception as error:
            for kernel in chosen.values():
                self._pass_over(kernel, _reason(error))
            return []
        found = [self._fault_of(kernel, samples[identity]) for identity, kernel in chosen.items()]
        self._session.progressed()
        return [fault for fault in found if fault]

    def _may_check(self, kernel: Op, call: Optional[Repeatable]) -> bool:
        takes_indices = any(one.aval.dtype.kind in "iub" for one in kernel.equation.invars if _is_plain(one.aval))
        if call is None or call.has_effects:
            reason = "its step has effects, and cannot be run twice"
        elif "cpu" not in (jax.config.values["jax_platforms"] or "cpu"):
            reason = "JAX_PLATFORMS leaves out the host's CPU, on which it runs"
        elif takes_indices and not self._session.has_real_values:
            reason = "its indices may be made up"
        else:
            reason = unsupported(kernel) or (TOO_SLOW if work_of(kernel) > _WORK_OF_A_KERNEL else "")
        if reason:
            self._pass_over(kernel, reason)
        return not reason

    def _fault_of(self, kernel: Op, samples: Samples) -> Optional[Fault]:
        for integers, operands in sorted(samples.items(), key=lambda sample: sample[0]):
            if (_identity(kernel), integers) in self._checked:
                continue
            self._checked.add((_identity(kernel), integers))
            try:
                if work_of(kernel) > self._interpreter.allowance:
                    raise LimitError(TOO_SLOW)
                fault = self._interpreter.fault_of(kernel, operands)
            except Exception as error:
                self._pass_over(kernel, _reason(error))
                return None
            if fault:
                return fault
        return None

    def _pass_over(self, kernel: Op, reason: str) -> None:
        text = f"The kernel {name_of_kernel(kernel)} was not checked by Pallas's TPU interpreter: {reason}."
        self._session.tell_once(Note(f"{text} A block outside its array, or one visited twice, would be missed."))


def unset_memory(session: Session, kernels: List[Op]) -> Cause:
    """For a result that changes when the kernels' memory starts as zeros."""
    suspects = list(filter(is_users_kernel, kernels)) or kernels
    places = [session.place(op.lines) for op in suspects]
    place = places[0] if all(one == places[0] for one in places) else None
    text = "It comes from memory that a Pallas kernel never set, where a TPU has whatever was there before."
    if any(map(_has_short_block, suspects)):
        fix = "set each output and scratch block before reading it, and mask the part of a last block past the array."
        return Cause("gives-nan", text, place, fix)
    return Cause("memory-never-set", text, place, "")


def _has_short_block(kernel: Op) -> bool:
    mapping, operands = kernel.equation.params["grid_mapping"], kernel.equation.invars
    inputs = zip(operands[len(operands) - mapping.num_inputs :], mapping.block_mappings)
    return any(
        size % getattr(block, "block_size", 1)
        for array, blocks in inputs
        for size, block in zip(array.aval.shape, blocks.block_shape)
    )


def _is_far_from(result: Any, zeroed: Any) -> bool:
    """Interpret mode fills integers with the lowest one, where it fills floats with NaN."""
    if getattr(result, "dtype", None) != np.dtype("int32"):
        return False
    pairs = zip(parts_of(result), parts_of(zeroed))
    return any(np.any(abs(one.astype("int64") - other) == 2**31) for one, other in pairs)


def _is_plain(aval: Any) -> bool:
    return isinstance(getattr(aval, "dtype", None), np.dtype)


def _identity(kernel: Op) -> str:
    """Each layer of a model traces its kernel anew."""
    params = kernel.equation.params
    maps = [one.index_map_jaxpr for one in params["grid_mapping"].block_mappings]
    shapes = [one.aval for one in (*kernel.equation.invars, *kernel.equation.outvars)]
    return f"{name_of_kernel(kernel)} {params['grid_mapping'].grid} {shapes} {maps} {params['jaxpr']}"


def _keep(samples: Samples, *operands: Any) -> None:
    if len(samples) < _MOST_SAMPLES:
        integers = tuple(np.asarray(one).tobytes() for one in operands if one.dtype.kind in "iub")
        if integers not in samples:
            samples[integers] = [np.array(one) for one in operands]


def _showing_operands(equation: Any, show: Callable[..., None]) -> Any:
    def shown(*operands: Any) -> List[Any]:
        jax.debug.callback(show, *operands)
        return []

    def lower(context: Any, *operands: Any, **params: Any) -> Any:
        mlir.lower_fun(shown, multiple_results=True)(context.replace(avals_out=[]), *operands)
        return cpu_lowering_of(equation.primitive)(context.replace(primitive=equation.primitive), *operands, **params)

    return equation.replace(primitive=lowered_by("shown_kernel", lower, multiple_results=True))


def _reason(error: Exception) -> str:
    text = str(error) if isinstance(error, LimitError) else f"it stopped with {type(error).__name__}: {error}"
    return text.splitlines()[0][:200].rstrip(". ")
