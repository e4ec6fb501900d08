"""Warn of a function whose count of programs keeps growing. A fixed set of shapes is met early, and then stays."""

from typing import Dict, Iterator, List, Optional, Tuple

from .messages import Place, Warned

# Outside `jit`, a loop over layers makes programs too, for each of their weights.
_LEAST, _LEAST_OUTSIDE_JIT = 8, 20
_SURELY_TOO_MANY = 50


class _Function:
    def __init__(self, place: Optional[Place]) -> None:
        self.place, self.programs = place, 0
        self.times: List[int] = []  # at which it became a new program


class Recompiling:
    """Time goes on with each turn of a loop, and with each call of a program that is not new."""

    def __init__(self) -> None:
        self.time = 0
        self._functions: Dict[Tuple[str, str], _Function] = {}  # by name and line, since many are called "<lambda>"
        self._calls: Dict[str, int] = {}

    def met(self, name: str, place: Optional[Place]) -> int:
        """How often it has become a new program. Small ops outside `jit` have no name, and count by their line."""
        function = self._functions.setdefault((name, repr(place)), _Function(place))
        if self.time not in function.times[-1:]:
            function.times.append(self.time)
        function.programs += 1
        return function.programs if name else len(function.times)

    def called(self, name: str, is_new: bool) -> None:
        self.time += not is_new
        self._calls[name] = self.time

    def warnings(self) -> Iterator[Warned]:
        for (name, _), function in self._functions.items():
            times, count = function.times, function.programs if name else len(function.times)
            middle = (times[0] + self._calls.get(name, self.time)) / 2
            grows = len(times) >= (_LEAST if name else _LEAST_OUTSIDE_JIT) and times[-3] > middle
            if grows or count >= _SURELY_TOO_MANY:
                text = f"{name or 'This line, outside jit,'} became a new program {count} times, and goes on so."
                yield Warned("recompiles", f"{text} A TPU compiles each of them.", function.place)
