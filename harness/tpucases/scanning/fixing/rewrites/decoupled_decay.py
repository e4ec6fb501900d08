"""Keras multiplies `weight_decay` by the learning rate and tensorflow-addons did not, so it is divided by the rate."""

import ast
import re

from ..calls import Call
from ..edits import Edit, Item, UnsafeError

_DEFAULT_RATE = "0.001"
_OF_A_NUMBER = (ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.BinOp, ast.operator, ast.expr_context)
_SCHEDULE = r"schedules\b|Schedule\b|[a-z]Decay\w*\(|CyclicalLearningRate|WarmUp"
_NO_NUMBER = re.compile(r"(?i)sched|_fn\b|func|cosine|warm")


def edits(call: Call) -> list[Edit]:
    code, rate = call.code, call.given.get("learning_rate")
    if "weight_decay" not in call.given:
        raise UnsafeError
    decay, divisor = _number(call, call.given["weight_decay"]), _DEFAULT_RATE
    if rate:
        divisor = code.of(value := _number(call, rate))
        if "\n" in divisor or not divisor.isascii() or not getattr(call.value_of(value), "value", 1):
            raise UnsafeError
        divisor = f"({divisor})" if isinstance(value, ast.BinOp) else divisor
    if isinstance(decay, ast.BinOp):
        return [code.insert(code.start(decay), "("), code.insert(code.end(decay), f") / {divisor}")]
    return [code.insert(code.end(decay), f" / {divisor}")]


def _number(call: Call, item: Item) -> ast.expr:
    """Either may be a schedule or a function, which cannot be divided."""
    value: ast.expr = item.node.value if isinstance(item.node, ast.keyword) else item.node  # type: ignore[assignment]
    is_plain = all(isinstance(node, _OF_A_NUMBER) for node in (*ast.walk(value), call.value_of(value)))
    is_object = call.resolver.of(value) or call.resolver.definitions.of(value) or _NO_NUMBER.search(ast.unparse(value))
    if not is_plain or is_object or (call.mentions(_SCHEDULE) and not _is_surely_a_number(call, value)):
        raise UnsafeError
    return value


def _is_surely_a_number(call: Call, node: ast.expr) -> bool:
    """No schedule takes part in arithmetic."""
    return isinstance(call.value_of(node), (ast.Constant, ast.BinOp))
