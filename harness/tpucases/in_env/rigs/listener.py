"""The virtual TPU under a case, in a run that has no TPU compiler."""

from typing import Any, Callable

from ..virtual_tpu.jax.backend import Program, VirtualTpu
from ..virtual_tpu.jax.launch import Lowering
from ..virtual_tpu.jax.planning import plan_of
from ..virtual_tpu.limits import too_much_for_a_check
from .reasons import NO_COMPILER
from .rig import EndOfCheck


class TracedTpu(VirtualTpu):
    def prepare(self, program: Program, load: Callable[[Lowering], Any]) -> Any:
        loaded = load(program.lowering)
        plan = plan_of(program.lowering, loaded)
        too_much = too_much_for_a_check(plan.host_bytes, plan.flops, len(program.cores))
        if too_much:
            raise EndOfCheck("skipped", f"needs a real TPU: the program is {too_much}")
        return loaded

    def cannot_analyse(self, name: str, for_cpu: bool) -> None:
        raise EndOfCheck("skipped", NO_COMPILER)
