"""What a case does with the virtual TPU's reports: it meets a TPU's errors, and is skipped where a chip is needed."""

import signal
import sys
import threading
from typing import Any, NoReturn

from ..virtual_tpu.launch import Listener, Program
from ..virtual_tpu.limits import FLOPS_OF_A_CASE, Cost, LimitError, host_allowance
from . import NO_COMPILER
from .rig import EndOfCheck, RigError


class CaseListener(Listener):
    def aborted(self, program: Any) -> None:
        """On a TPU VM the compiler runs in the user's own process."""
        print(program.compiled.log[-20_000:], file=sys.stderr, flush=True)
        # To this thread, which holds the GIL: faulthandler can crash on the stack of a thread that is running.
        signal.pthread_kill(threading.get_ident(), program.compiled.signal)

    def cannot(self, limit: LimitError, program: Any) -> NoReturn:
        if program is not None and program.compiled is not None and program.compiled.trouble:
            raise RigError(str(limit))
        raise EndOfCheck("skipped", f"needs a real TPU: {limit}")

    def may_execute(self, program: Program) -> bool:
        self._require_room("the program is", program.cost)
        return True

    def giving_zeros(self, size: int) -> None:
        self._require_room("the program's results are", Cost(size, 0))

    def cannot_analyse(self, name: str, for_cpu: bool) -> None:
        raise EndOfCheck("skipped", NO_COMPILER)

    def _require_room(self, subject: str, cost: Cost) -> None:
        excess = cost.excess_over(Cost(host_allowance(), FLOPS_OF_A_CASE))
        if excess:
            self.cannot(LimitError(f"{subject} {excess}"), None)
