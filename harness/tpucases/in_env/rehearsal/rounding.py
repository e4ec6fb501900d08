"""Run a program's first step with a TPU's rounding of products too, and warn if a result does not survive it."""

import contextlib
import math
import time
from typing import Any, Callable, Collection, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

import numpy as np

from ..process.messages import Note
from .messages import Place, Warned
from .session import Session

# docs/rounding.md has the measurements behind both. A deep network with batch norm amplifies any change in training.
BOUND, BOUND_IN_TRAINING = 0.25, 0.5
# With this share of each rounding error, a result that loses digits still moves in proportion. One that only
# jumped, as an accuracy does when two logits change places, stays where it was, or jumps again.
_SHARE = 1 / 64
_LEAST_OF_AN_ARRAY = _SHARE * BOUND / 4
_LEAST_OF_A_NUMBER = 1e-5  # above float32's own noise, and no more: in a mean, errors of both signs cancel
_SECONDS_TO_BLAME = 10

# A smaller result counts as this large. A residual, or a loss of either sign, may be near zero and mean nothing by it.
_NEAR_ZERO = 0.1
_CHUNK = 2**20


class Result(NamedTuple):
    single: bool  # whether it is one number on each core, as a loss is
    from_gradient: bool
    read: Callable[[], Any]  # gives a NumPy array


class Twin(NamedTuple):
    """A step on fixed arguments, which can be run again and again with no effect. Results are floating-point ones."""

    exact: Sequence[Result]
    products: int  # how many a TPU would round
    run: Callable[[Collection[int], float], Sequence[Result]]  # with these products given this share of the error
    place_of: Callable[[int], Optional[Place]]


class Movement(NamedTuple):
    """How far one result has moved between two runs."""

    size: float  # the root mean square of the change over that of the result, or infinite for a result that is lost
    exact: float = 0  # the element that shows it best, in each run
    rounded: float = 0

    @property
    def lost(self) -> bool:
        return math.isinf(self.size)


class Rounding:
    def __init__(self, session: Session, remark: str = "", fix: str = "") -> None:
        self._session, self._remark, self._fix = session, remark, fix
        self._warned: List[Optional[Place]] = []
        self.lost: Set[str] = set()  # the steps that it has said turn to NaN or an infinity

    @contextlib.contextmanager
    def checking(self, name: Callable[[], str]) -> Iterator[None]:
        """The script never asked for this work, so an error in it must not reach the script."""
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            self._session.tell_once(Note(f"The rounding check of {name()} did not run, as it failed with {cause}"))

    def compare(self, name: str, make_twin: Callable[[], Optional[Twin]]) -> None:
        """`make_twin` gives None for a step with nothing to compare."""
        with self.checking(lambda: name):
            twin = make_twin()
            if twin is None:
                return
            index, moved = _spoiled(twin) or (0, None)
            if moved:
                self._warn(name, moved, _blamed(twin, index) or self._session.place())
        self._session.progressed()

    def _warn(self, name: str, moved: Movement, place: Optional[Place]) -> None:
        if moved.lost:
            self.lost.add(name)
        if place in self._warned:  # the same function, for other shapes
            return
        self._warned.append(place)
        text = (
            f"A result of {name} is {moved.exact:.6g} in float32, and {moved.rounded:.6g} with the operands of its "
            "products rounded to bfloat16, as a TPU rounds them. This is a model of the chip, not a measurement on one."
        )
        self._session.tell_once(Warned("rounding-matters", f"{text} {self._remark}".strip(), place, self._fix))


def _spoiled(twin: Twin) -> Optional[Tuple[int, Movement]]:
    """The result to show, if any: a NaN before a finite one, and a loss before an array."""
    everything = range(twin.products)
    rounded = twin.run(everything, 1)
    far = []
    for index in sorted(range(len(twin.exact)), key=lambda index: not twin.exact[index].single):
        exact, bound = twin.exact[index], _bound(twin, index)
        moved = movement(exact.read(), rounded[index].read(), only_lost=math.isinf(bound))
        if moved.lost:
            return index, moved
        if moved.size > bound:
            far.append((index, moved))
    del rounded
    slightly = twin.run(everything, _SHARE) if far else []
    for index, moved in far:
        exact = twin.exact[index]
        least, most = (_LEAST_OF_A_NUMBER, moved.size / 4) if exact.single else (_LEAST_OF_AN_ARRAY, math.inf)
        if least < movement(exact.read(), slightly[index].read()).size < most:
            return index, moved
    return None


def _bound(twin: Twin, index: int) -> float:
    if not any(one.from_gradient for one in twin.exact):
        return BOUND
    # A sound gradient can be all noise, as for a bias before a batch norm, and Adam scales that noise up.
    result = twin.exact[index]
    return BOUND_IN_TRAINING if result.single and not result.from_gradient else math.inf


def _blamed(twin: Twin, index: int) -> Optional[Place]:
    """The line whose products spoil that result by themselves, found by halving."""
    places = [twin.place_of(product) for product in range(twin.products)]
    deadline = time.monotonic() + _SECONDS_TO_BLAME

    def spoil(lines: List[Optional[Place]]) -> bool:
        with contextlib.suppress(Exception):  # the warning stands without its line
            if time.monotonic() < deadline:
                rounded = twin.run([product for product, place in enumerate(places) if place in lines], 1)
                moved = movement(twin.exact[index].read(), rounded[index].read())
                return moved.lost or moved.size > _bound(twin, index)
        return False

    suspects = list({repr(place): place for place in places}.values())
    while len(suspects) > 1:
        middle = len(suspects) // 2
        suspects = next(filter(spoil, (suspects[:middle], suspects[middle:])), [])
    return suspects[0] if suspects else None


def movement(exact: Any, rounded: Any, only_lost: bool = False) -> Movement:
    exact, rounded = np.ravel(exact), np.ravel(rounded)
    with np.errstate(all="ignore"):
        if not np.isfinite(rounded).all() and not np.isnan(exact).any():
            # A result that has infinities anyway holds a mask, and that may fall on other elements.
            lost = np.isnan(rounded) if np.isinf(exact).any() else ~np.isfinite(rounded)
            lost &= np.isfinite(exact)
            if lost.any():
                return Movement(math.inf, float(exact[lost.argmax()]), float(rounded[lost.argmax()]))
        return Movement(0) if only_lost else _of_finite_elements(exact, rounded)


def _of_finite_elements(exact: Any, rounded: Any) -> Movement:
    count, squares, changes, shown = 0, 0.0, 0.0, (0.0, 0.0, 0.0)
    for start in range(0, exact.size, _CHUNK):  # the squares need float64, and a result may take gigabytes
        before, after = (one[start : start + _CHUNK].astype(np.float64) for one in (exact, rounded))
        finite = np.isfinite(before) & np.isfinite(after)
        if finite.any():
            before, after = before[finite], after[finite]
            change = np.square(after - before)
            count, squares, changes = count + before.size, squares + np.square(before).sum(), changes + change.sum()
            most = change.argmax()
            shown = max(shown, (float(change[most]), float(before[most]), float(after[most])))
    if not count:
        return Movement(0)
    return Movement(math.sqrt(changes / max(squares, count * _NEAR_ZERO**2)), *shown[1:])
