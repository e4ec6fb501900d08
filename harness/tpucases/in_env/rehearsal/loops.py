"""Leave the user's training loops once they show no new program, so that the script goes on to its end.

The user's files are compiled with a call in each loop. A loop in which no step runs on the TPU is not touched,
unless it takes long and the data is made up.
"""

import ast
import builtins
import re
import threading
import time
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from .messages import GotNothing, Place, Shortened
from .session import Session

_NAME = "_tpucases_loops_"
_SHORT = 12  # a loop this short may be over layers or models, and runs whole
_MOST_PROGRAMS = 8  # a loop that finds a new one in each turn is left all the same
_SKIPPING_SECONDS = 5
_DAWDLING_SECONDS = 10
_OF_BATCHES = re.compile(r"Dataset|Iterator|Loader|enumerate|zip|tqdm")
_NOTHING = object()


class _Loop:
    """One loop in a file."""

    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.unreached: Set[int] = set()  # the first lines of the branches in it
        self.left = self.endless = False


class _Turns:
    """One run of a loop."""

    def __init__(self, session: Session) -> None:
        self._session, self._counts = session, (session.steps_run, session.programs_met)
        self._with_steps = self._stale = 0
        self._started = time.monotonic()

    def dawdles(self) -> bool:
        """Whether it has long been at work with no step, as in drawing a picture for each made-up record."""
        idle = not self._with_steps and threading.current_thread() is threading.main_thread()
        return idle and time.monotonic() - self._started > _DAWDLING_SECONDS

    def enough(self) -> bool:
        """Call it after each turn."""
        session, (steps, programs) = self._session, self._counts
        self._counts = session.steps_run, session.programs_met
        if session.steps_run == steps or threading.current_thread() is not threading.main_thread():
            return False
        session.progressed()
        self._with_steps += 1
        self._stale = self._stale + 1 if session.programs_met == programs else 0
        bound = session.request.steps
        return self._with_steps >= bound and (self._stale >= 2 or self._with_steps >= bound + _MOST_PROGRAMS)


class Loops:
    def __init__(self, session: Session, rewrite: Callable[[Any], None] = lambda tree: None) -> None:
        """`rewrite` may change each file's tree further."""
        self._session, self._rewrite = session, rewrite
        self._loops: List[_Loop] = []
        self._whiles: Dict[Tuple[int, int], _Turns] = {}
        self._times_left = 0
        setattr(builtins, _NAME, self)

    def compile(self, source: Any, file: str) -> Any:
        tree = ast.parse(source, file)
        for node in list(ast.walk(tree)):
            for field in ("body", "orelse", "finalbody"):
                block = getattr(node, field, None)
                if isinstance(block, list):
                    block[:] = [part for statement in block for part in self._with_calls(statement, file)]
        self._rewrite(tree)
        return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)

    def _with_calls(self, node: Any, file: str) -> List[Any]:
        inside = list(ast.walk(node)) if isinstance(node, (ast.For, ast.While)) else []
        # A generator's loop only feeds another, and must give all that it has.
        if not inside or any(isinstance(part, (ast.Yield, ast.YieldFrom)) for part in inside):
            return [node]
        loop, number = _Loop(file, node.lineno), len(self._loops)
        self._loops.append(loop)
        for branch in [block for part in inside if isinstance(part, ast.If) for block in (part.body, part.orelse)]:
            if any(isinstance(part, ast.Call) for statement in branch for part in ast.walk(statement)):
                loop.unreached.add(branch[0].lineno)
                branch.insert(0, _statement(branch[0], "reach", number, branch[0].lineno))
        if isinstance(node, ast.For):
            node.iter = _call(node.iter, "each", number, node.iter)
            return [node]
        node.test = ast.copy_location(ast.BoolOp(ast.And(), [_call(node.test, "again", number), node.test]), node.test)
        return [_statement(node, "enter", number), node]

    def reach(self, number: int, line: int) -> None:
        self._loops[number].unreached.discard(line)

    def enter(self, number: int) -> None:
        self._whiles[number, threading.get_ident()] = _Turns(self._session)

    def again(self, number: int) -> bool:
        if not self._whiles[number, threading.get_ident()].enough():
            return True
        self._leave(self._loops[number])
        return False

    def each(self, number: int, items: Iterable[Any]) -> Iterable[Any]:
        short = isinstance(items, (list, tuple, range)) and not items[_SHORT : _SHORT + 1]
        return items if short else self._bounded(self._loops[number], items)

    def _bounded(self, loop: _Loop, items: Iterable[Any]) -> Iterator[Any]:
        turns, rest, times_left = _Turns(self._session), iter(items), self._times_left
        seen, count = set(), 0
        for item in rest:
            count, steps = count + 1, self._session.steps_run
            yield item
            if self._session.steps_run > steps:
                seen.add(_shapes(item))
            if turns.enough():
                break
            if count > _SHORT and self._is_over_made_up_data(items) and turns.dawdles():
                self._leave(loop)
                return
        else:
            if not count and self._is_over_made_up_data(items):
                self._session.tell_once(GotNothing(self._place(loop, loop.line)))
            return
        # The last turn is where a short batch comes, and often the evaluation. An epoch's is like any other.
        wants_last = self._times_left == times_left or bool(loop.unreached)
        self._leave(loop)
        if isinstance(items, range):
            yield from items[count:][-1:] if wants_last else ()
        elif not loop.endless:
            yield from self._skipping(loop, rest, seen, wants_last)

    def _is_over_made_up_data(self, items: Iterable[Any]) -> bool:
        """As far as its type tells. A loop over a range or a list may build the model."""
        return "count" in self._session.made_up and bool(_OF_BATCHES.search(type(items).__name__))

    def _skipping(self, loop: _Loop, rest: Iterator[Any], seen: Set[Any], wants_last: bool) -> Iterator[Any]:
        """Of the remaining items, those of a new shape, and the last."""
        give_up, most, last = time.monotonic() + _SKIPPING_SECONDS, len(seen) + 3, _NOTHING
        for last in rest:
            if _shapes(last) not in seen and len(seen) < most:
                seen.add(_shapes(last))
                started = time.monotonic()
                yield last
                give_up, last = give_up + time.monotonic() - started, _NOTHING
            if time.monotonic() > give_up:
                loop.endless = True
                return
        if wants_last and last is not _NOTHING:
            yield last

    def _leave(self, loop: _Loop) -> None:
        self._times_left += 1
        if not loop.left:
            loop.left = True
            self._session.tell(Shortened("This loop was left early.", self._place(loop, loop.line)))

    def report(self) -> None:
        """What the loops that were left did not come to."""
        for loop in self._loops:
            lines = [self._place(loop, line) for line in sorted(loop.unreached) if loop.left]
            end = "The end of this loop's data was not reached, so a short last batch would be missed."
            if lines or loop.endless:
                text = end if loop.endless else ""
                self._session.tell(Shortened(text, self._place(loop, loop.line), list(filter(None, lines))))

    def _place(self, loop: _Loop, line: int) -> Optional[Place]:
        return self._session.place([(loop.file, line)])


def _call(at: Any, method: str, *arguments: Any) -> Any:
    parts = [one if isinstance(one, ast.expr) else ast.Constant(one) for one in arguments]
    return ast.copy_location(ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), method, ast.Load()), parts, []), at)


def _statement(at: Any, method: str, *arguments: Any) -> Any:
    return ast.copy_location(ast.Expr(_call(at, method, *arguments)), at)


def _shapes(item: Any, depth: int = 5) -> Any:
    if hasattr(item, "shape"):
        return str(item.shape)
    values = getattr(item, "values", None)  # the parts of a value that is spread over replicas
    parts = item if isinstance(item, (list, tuple)) else item.values() if isinstance(item, dict) else values
    if depth and parts is not None and not callable(parts) and hasattr(parts, "__len__"):
        return len(parts), tuple(_shapes(part, depth - 1) for part in list(parts)[:64])
    return None
