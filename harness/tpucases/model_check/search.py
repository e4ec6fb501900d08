"""The largest batch that fits, in few compilations."""

import bisect
import math
from collections.abc import Callable

from .answer import MaxBatch
from .attempts import Attempt
from .request import LARGEST_BATCH

# Up to 8, then multiples of 8, because a TPU pads to those. From 128 on there are 16 sizes to each doubling.
SIZES = sorted(
    {*range(1, 8), *range(8, 128, 8), LARGEST_BATCH}
    | {(16 + step) << shift for shift in range(3, LARGEST_BATCH.bit_length() - 5) for step in range(16)}
)


def largest_batch(attempt: Callable[[int], Attempt], batch: int, first: Attempt) -> MaxBatch:
    tried, last = {batch: first}, first
    widths: list[int] = []
    while True:
        fits = max((size for size, one in tried.items() if one.verdict == "ok"), default=0)
        too_large = min((size for size, one in tried.items() if one.too_large), default=LARGEST_BATCH + 1)
        between = SIZES[bisect.bisect_right(SIZES, fits) : bisect.bisect_left(SIZES, too_large)]
        stuck = last.verdict != "ok" and not last.too_large
        if stuck or not between:
            return MaxBatch(
                fits or None,
                too_large if too_large <= LARGEST_BATCH else None,
                tried[fits].memory.needed_bytes if fits else None,
                len(tried),
                (last.reason or last.findings[0].message) if stuck else None,
            )
        widths.append(len(between))
        slow = len(widths) > 3 and widths[-1] > widths[-4] / 2
        guess = _estimate(tried, fits, too_large)
        batch = between[len(between) // 2 if slow else max(bisect.bisect_right(between, guess) - 1, 0)]
        last = tried[batch] = attempt(batch)


def _estimate(tried: dict[int, Attempt], fits: int, too_large: int) -> float:
    """Where a line through the two nearest measurements meets the limit."""
    nearest = [size for size in (fits, too_large) if size in tried]
    if len(nearest) == 1:
        nearest = sorted(tried, key=lambda size: abs(size - nearest[0]))[:2]
    points = [(size, tried[size].memory.needed_bytes or 0) for size in nearest]
    (one, one_needs), (other, other_needs) = [*points, (0, 0)][:2]
    slope = (one_needs - other_needs) / (one - other)
    limit = tried[one].memory.limit_bytes
    return one + (limit - one_needs) / slope if slope > 0 else math.inf if fits else 0
