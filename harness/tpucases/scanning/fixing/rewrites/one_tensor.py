"""`keras.ops` takes no list for a tensor, no tensor for a shape, and None does not always mean there what it meant."""

import ast

from ..calls import Call
from ..edits import Edit, UnsafeError

_MAKE_A_TENSOR = ("constant", "convert_to_tensor", "stack", "concat")


def edits(call: Call) -> list[Edit]:
    tensor, *settings = (call.value_of(item.node) for item in call.listing.items)
    if isinstance(call.listing.items[0].node, ast.keyword) and "x" in call.given:
        tensor = call.value_of(call.given["x"].node)
    if isinstance(tensor, (ast.List, ast.Tuple, ast.ListComp)):
        raise UnsafeError
    for setting in settings:
        match setting:
            case ast.Constant(None):
                raise UnsafeError
            case ast.Call(ast.Attribute(attr=name)) if name in _MAKE_A_TENSOR and setting is not tensor:
                raise UnsafeError
    return []
