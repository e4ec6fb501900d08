"""`keras.ops` takes no list for an operand, and NumPy's float64 would widen the result."""

import ast

from ..calls import Call
from ..edits import Edit, UnsafeError


def edits(call: Call) -> list[Edit]:
    for operand in map(call.value_of, call.node.args):
        is_numpys = isinstance(operand, ast.Call) and ast.unparse(operand.func).startswith(("np.", "numpy."))
        if is_numpys or isinstance(operand, (ast.List, ast.Tuple, ast.ListComp)):
            raise UnsafeError
    return []
