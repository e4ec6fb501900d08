"""`K.set_value(optimizer.learning_rate, rate)` becomes `optimizer.learning_rate.assign(rate)`."""

import ast

from ..calls import Call
from ..edits import Edit, UnsafeError


def edits(call: Call) -> list[Edit]:
    code, function, variable = call.code, call.node.func, call.given["x"]
    if not isinstance(variable.node, ast.Attribute) or "\n" in code.of(variable.node):
        raise UnsafeError
    new = f"{code.of(variable.node)}.assign"
    return [
        code.rename(code.start(function), code.end(function), ast.unparse(function), new),
        *call.listing.without([variable]),
    ]
