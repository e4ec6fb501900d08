"""How far one result has moved between two runs."""

import math
from typing import Any, NamedTuple

import numpy as np

# A smaller result counts as this large. A residual, or a loss of either sign, may be near zero and mean nothing by it.
_NEAR_ZERO = 0.1
_CHUNK = 2**20


class Movement(NamedTuple):
    size: float  # the root mean square of the change over that of the result, or infinite for a result that is lost
    exact: float = 0  # the element that shows it best, in each run
    rounded: float = 0

    @property
    def lost(self) -> bool:
        return math.isinf(self.size)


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
