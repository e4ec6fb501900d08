"""What the two counts in a message about shapes say: how many values came, and how many were wanted."""

import math
from collections.abc import Callable

_SIDES = range(16, 1025)
_BATCHES = [2**power for power in range(1, 13)]


def _image(count: int) -> tuple[int, int] | None:
    """The side and the channels of a square image with this many values."""
    for channels in (3, 1):
        if (side := math.isqrt(count // channels)) in _SIDES and side * side * channels == count:
            return side, channels
    return None


def _are_images(given: int, wanted: int) -> bool:
    one, other = _image(given), _image(wanted)
    return bool(one and other and one[1] == other[1] and given != wanted)


def _only_images(given: int, wanted: int) -> bool:
    """If one count divides the other, they may as well be two batches."""
    return _are_images(given, wanted) and max(given, wanted) % min(given, wanted) != 0


def _batches(given: int, wanted: int) -> tuple[int, int, int] | None:
    """The short batch, the whole one, and the values of one colour image."""
    if not 0 < given < wanted or _are_images(given, wanted):
        return None
    for batch in _BATCHES:
        each, rest = divmod(wanted, batch)
        if not rest and given % each == 0 and (image := _image(each)) and image[1] == 3:
            return given // each, batch, each
    return None


# A wording with one of these marks counts only if its two groups pass the test.
FITS: dict[str, Callable[[int, int], bool]] = {
    "images": _only_images,
    "batches": lambda given, wanted: _batches(given, wanted) is not None,
    "fewer": lambda given, wanted: given < wanted,
}


def reading(given: int, wanted: int) -> str | None:
    if _are_images(given, wanted):
        return f"In this log, {given} is {_shape(given)}, and {wanted} is {_shape(wanted)}."
    if found := _batches(given, wanted):
        short, whole, each = found
        return f"In this log, the counts fit a batch of {short} where {whole} were wanted, of {_shape(each)} each."
    return None


def _shape(count: int) -> str:
    side, channels = _image(count) or (0, 0)
    return f"{side} x {side} x {channels}"
