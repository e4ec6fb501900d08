"""What the virtual TPU reports, and the decisions that it leaves to whoever started it."""

from dataclasses import dataclass, field
from typing import Any, List, Optional, Tuple

from ..process.messages import Plan
from .limits import bytes_to_execute


class CannotStandInError(Exception):
    """A TPU would do something here that the virtual one cannot. The text says what."""


@dataclass
class UnsupportedOp:
    op: str
    dtype: Optional[str]  # set if a TPU has the op, but not for this type
    origins: List[Any]  # the graph's op, then the ops that call the function which holds it, as far as they are known


@dataclass
class Program:
    """A step for one set of shapes, which is what a TPU compiles."""

    step: Any
    shapes: List[List[int]]  # of one replica's inputs, after TensorFlow has padded them
    unsupported: List[UnsupportedOp] = field(default_factory=list)
    hlo: Any = None  # as exported, while the listener hears of its compilation
    compiled: Any = None  # the compiler's answer, once there is one
    plan: Optional[Plan] = None  # in its place, where there is no compiler

    @property
    def accepted(self) -> bool:
        """Whether it has passed every stage that there is."""
        return self.plan is not None or bool(self.compiled is not None and self.compiled.sizes)

    @property
    def cost(self) -> Tuple[int, float, int]:
        """Of executing an accepted one here: a replica's bytes, its arithmetic operations, and how many there are."""
        if self.plan is not None:
            return self.plan.host_bytes, self.plan.flops, self.step.replicas
        sizes = self.compiled.sizes
        return bytes_to_execute(sizes["output"], sizes["temporary"]), self.compiled.flops, self.step.replicas


class Listener:
    """By default the virtual TPU behaves as a TPU does: it raises what a TPU raises, and executes everything."""

    # XLA's silent behaviour, such as clamping an index, costs a compilation for the CPU.
    executes_with_xla = True

    def running(self, program: Program) -> None:
        """A step is called, for the first time or not."""

    def compiled(self, program: Program) -> None:
        """The compiler has accepted a new program."""

    def wants_estimate(self, program: Program, rough: Any) -> bool:
        """Whether a large step's memory is worth a compilation for the CPU. `rough` is `planning.Rough`."""
        return True

    def planned(self, program: Program) -> None:
        """There is no compiler, and TensorFlow has accepted a new program."""

    def refused(self, program: Program, error: Exception) -> None:
        """TensorFlow or the compiler has refused it. If this returns, the step gives zeros."""
        raise error

    def aborted(self, program: Program) -> None:
        """The compiler has died of it. If this returns, the step gives zeros."""
        raise NotImplementedError

    def may_execute(self, program: Program) -> bool:
        """If not, the step gives zeros."""
        return True

    def first_executing(self, program: Program, library: Any, values: List[Any]) -> None:
        """A program is about to be executed for the first time, with these inputs on its first replica."""

    def giving_zeros(self, size: int) -> None:
        """A step that no compiler has weighed is not executed, and its results take this many bytes."""

    def cannot(self, reason: str, program: Optional[Program]) -> None:
        """The stand-in has met a limit of its own. If this returns and there is a program, the step gives zeros."""
        raise CannotStandInError(reason)
