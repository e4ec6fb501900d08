"""Read from a traced function what size the script gives to something that it has decoded."""

from typing import Any, Iterable, Iterator, List, Optional

import numpy as np

SIDE = 224  # of an image whose size the script does not state
_OF_THE_SHAPE = ("Shape", "ShapeN", "Size", "Rank")


def made_from(sources: Iterable[Any], graph: Any) -> Iterator[Any]:
    """These tensors, then those that are computed from their values, in the order in which the script made them."""
    reached = {one.ref(): one for one in sources}
    yield from list(reached.values())
    for op in graph.get_operations():
        if op.type not in _OF_THE_SHAPE and any(one.ref() in reached for one in op.inputs):
            reached.update({one.ref(): one for one in op.outputs})
            yield from op.outputs


def image_size(tensors: Iterable[Any], channels: int) -> Optional[List[int]]:
    """The first height and width that are known, as after a reshape, a resize, a crop or `set_shape`, and the depth.

    A size that the script leaves open is 0.
    """
    for tensor in tensors:
        shape = tensor.shape.as_list() if tensor.shape.rank else []
        if len(shape) in (3, 4) and all(shape[-3:-1]) and shape[-1] in (None, 1, 3, 4) and shape[-2] > 4:
            room = 2 if tensor.op.type in ("Slice", "StridedSlice") else 1  # a crop may have an offset
            return [shape[-3] * room, shape[-2] * room, channels or shape[-1] or 0]
        if tensor.op.type == "Reshape" and len(shape) == 2 and all(shape) and shape[1] > 4:
            return [*shape, 1]
        if tensor.op.type == "Reshape" and shape:  # to sizes that the record states, or to a flat square
            count = np.prod(shape) if all(shape) else 0
            squares = [[round((count / depth) ** 0.5)] * 2 + [depth] for depth in ([channels] if channels else [3, 1])]
            return next((one for one in squares if count and np.prod(one) == count), [0, 0, channels])
    return None


def array_size(tensors: Iterable[Any]) -> Optional[List[int]]:
    """The first whole shape that is stated. A first size that is left open is the batch's, or the array's length."""
    for number, tensor in enumerate(tensors):
        shape = tensor.shape.as_list() if tensor.shape.rank else []
        stated = number == 0 or tensor.op.type in ("Reshape", "EnsureShape", "Cast")
        if tensor.op.type == "Reshape" and tensor.shape.rank == 0:
            return [1]
        if stated and shape and all(shape[1:]) and any(shape):
            return [size or 1 for size in shape]
    return None
