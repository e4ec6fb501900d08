"""Cut what Keras is given down to a few batches. One of each other shape stays, since each is another program."""

import sys
import time
from dataclasses import dataclass
from typing import Any, Callable, List, Optional

_SCAN_SECONDS = 5
_MOST_SHAPES = 5


@dataclass
class Few:
    data: Any
    steps: Optional[int]  # to give to Keras
    rows: Optional[int] = None  # in the whole of the data, if they were counted
    whole: bool = True  # whether every shape in it is known


def few_batches(data: Any, wanted: int, steps: Optional[int], epochs: int, batch_size: int, count: bool) -> Few:
    """`data` is a dataset, a generator, or any nest of arrays. With `count`, its rows are counted too."""
    tf = sys.modules.get("tensorflow")
    if tf is not None and isinstance(data, tf.data.Dataset):
        return _of_dataset(tf, data, wanted, steps, epochs, count)
    arrays = leaves(data)
    if arrays and all(len(getattr(array, "shape", ())) for array in arrays):
        rows = min(int(arrays[0].shape[0]), steps * epochs * batch_size if steps else sys.maxsize)
        kept = min(rows, wanted * batch_size + rows % batch_size)
        return Few(mapped(lambda array: array[:kept], data), None, rows)
    if count:
        return Few(data, steps)
    length = len(data) if hasattr(type(data), "__len__") else None
    return Few(data, min(filter(None, [wanted, steps, length])), whole=False)


def _of_dataset(tf: Any, dataset: Any, wanted: int, steps: Optional[int], epochs: int, count: bool) -> Few:
    if not count and _has_one_shape(tf, dataset):
        return Few(dataset.take(min(wanted, steps or wanted)), steps and min(wanted, steps))
    if count and steps and dataset.cardinality() == tf.data.INFINITE_CARDINALITY and _has_one_shape(tf, dataset):
        return Few(dataset, min(wanted, steps), steps * tf.nest.flatten(next(iter(dataset)))[0].shape[0])
    seen, others, rows, batches, whole = set(), [], 0, 0, True
    give_up = None
    for batch in dataset.take(steps * epochs if steps else -1):
        shapes = tuple(tuple(part.shape) for part in tf.nest.flatten(batch) if part is not None)
        if shapes not in seen and batches >= wanted:
            others.append(batches)
        seen.add(shapes)
        batches, rows = batches + 1, rows + next((shape[0] or 0 for shape in shapes if shape), 0)
        give_up = give_up or time.monotonic() + _SCAN_SECONDS
        if batches >= wanted and (time.monotonic() > give_up or (len(others) >= _MOST_SHAPES and not count)):
            whole = False
            break
    kept = dataset.take(min(wanted, batches))
    for position in others[:_MOST_SHAPES]:
        kept = kept.concatenate(dataset.skip(position).take(1))
    return Few(kept, steps and min(wanted, batches) + len(others[:_MOST_SHAPES]), rows if whole else None, whole)


def _has_one_shape(tf: Any, dataset: Any) -> bool:
    batching = dataset
    while batching is not None and "Batch" not in type(batching).__name__:
        batching = getattr(batching, "_input_dataset", None)
    # Batches of endless data are all whole, though their size may be left open.
    endless = batching is not None and batching._input_dataset.cardinality() == tf.data.INFINITE_CARDINALITY
    shapes = [spec.shape for spec in tf.nest.flatten(dataset.element_spec) if spec is not None]
    return all((shape[1:] if endless and shape.rank else shape).is_fully_defined() for shape in shapes)


def leaves(nest: Any) -> List[Any]:
    found: List[Any] = []
    mapped(found.append, nest)
    return found


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, dict):
        return {key: mapped(function, part) for key, part in nest.items()}
    if type(nest) in (list, tuple):
        return type(nest)(mapped(function, part) for part in nest)
    return None if nest is None else function(nest)
