"""Give a TensorFlow step's last results again. Its counters and the sums of its metrics go on growing."""

from typing import Any, Callable, List, Optional, Tuple

import tensorflow as tf

from ..launch import Replay
from .system import value_of


class TensorFlowReplay(Replay):
    def __init__(self) -> None:
        self._results: Any = None
        self._scalars: Optional[List[int]] = None  # the places of such variables among the step's inputs
        self._growth: List[Tuple[Any, Any]] = []

    def record(self, call: Any, run: Callable[[], Any], keep: bool) -> Any:
        if not keep:
            return run()
        if self._scalars is None:
            self._scalars = [index for index, one in enumerate(call[0]) if _is_scalar_variable(one)]
        handles = {id(one): one for index in self._scalars for one in _to_follow([each[index] for each in call])}
        before = [(handle, value_of(handle).numpy()) for handle in handles.values()]  # type: ignore[union-attr]
        self._results, self.is_ready = run(), True
        rises = [(handle, value_of(handle).numpy() - value) for handle, value in before]  # type: ignore[union-attr]
        self._growth = [(handle, tf.constant(rise)) for handle, rise in rises if rise > 0]
        return self._results

    def again(self, call: Any) -> Any:
        for handle, rise in self._growth:
            tf.raw_ops.AssignAddVariableOp(resource=handle, value=rise)
        return self._results


def _is_scalar_variable(tensor: Any) -> bool:
    value = value_of(tensor) if tensor.dtype == tf.resource else None
    return value is not None and value.shape.rank == 0 and value.dtype in (tf.int32, tf.int64, tf.float32, tf.float64)


def _to_follow(replicas: List[Any]) -> List[Any]:
    """A counter may decide a branch, which all replicas must take. For a metric, the first one's share will do."""
    return replicas if value_of(replicas[0]).dtype.is_integer else replicas[:1]  # type: ignore[union-attr]
