"""An estimate of the padding in a program. The compiler itself reports it only for one that does not fit."""

from typing import Any, List, Optional

from ...virtual_tpu.tensorflow.planning import product

# A TPU stores a tensor in tiles of 8 x 128.
_ROWS, _LANES = 8, 128
_NOTABLE_BYTES, _NOTABLE_SHARE = 2**25, 1 / 4


def much_padding(module: Any) -> Optional[str]:
    """It looks at the results of matrix products and convolutions, whose layout the compiler cannot choose freely."""
    products = [
        one for part in module.computations for one in part.instructions if one.opcode in ("dot", "convolution")
    ]
    sizes = [(_bytes(one, padded=True), _bytes(one, padded=False), list(one.shape.dimensions)) for one in products]
    total, waste = sum(padded for padded, _, _ in sizes), sum(padded - plain for padded, plain, _ in sizes)
    if waste < max(_NOTABLE_BYTES, total * _NOTABLE_SHARE):
        return None
    padded, plain, shape = max(sizes, key=lambda size: size[0] - size[1])
    share = f"An estimated {waste / total:.0%} of the step's products is padding."
    return f"{share} One of shape {shape} takes {padded / plain:.1f} times its size."


def _bytes(instruction: Any, padded: bool) -> float:
    shape: List[int] = list(instruction.shape.dimensions)
    if not padded or len(shape) < 2 or 0 in shape:
        return 4 * product(shape)
    numbers = instruction.convolution_dimension_numbers
    axes = (
        (-2, -1) if instruction.opcode == "dot" else (numbers.output_batch_dimension, numbers.output_feature_dimension)
    )
    one, other = (shape[axis] for axis in axes)
    tiled = min(_rounded(one, _ROWS) * _rounded(other, _LANES), _rounded(one, _LANES) * _rounded(other, _ROWS))
    return 4 * product(shape) * tiled / (one * other)


def _rounded(size: int, tile: int) -> int:
    return -(-size // tile) * tile
