"""`metrics=auc` becomes `metrics=[auc]`."""

from ..calls import Call
from ..edits import Edit


def edits(call: Call) -> list[Edit]:
    value = call.given[str(call.keyword)].node.value  # type: ignore[union-attr]
    return [call.code.insert(call.code.start(value), "["), call.code.insert(call.code.end(value), "]")]
