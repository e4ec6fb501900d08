"""Describe a user's data as plain values, which can travel to another process. Nothing here imports TensorFlow."""

from typing import Any

from ..process.channel import RefusalError

_WANTED = "Give a batched tf.data.Dataset, a generator of batches, or arrays as (inputs, labels)."


def described(data: Any) -> Any:
    """The structure of a batch, with "dtype size size ..." for one example of each tensor."""
    if hasattr(data, "element_spec"):
        try:
            return _described(data.element_spec)
        except (TypeError, ValueError):  # some size is open, so the first batch must tell
            pass
    whole = hasattr(data, "shape") or isinstance(data, (tuple, list, dict))
    try:
        return _described(data if whole else next(iter(data)))
    except (TypeError, ValueError, AttributeError, StopIteration) as error:
        raise RefusalError(f"The data gives no batch of dense tensors ({error!r}). {_WANTED}") from error


def _described(part: Any) -> Any:
    if isinstance(part, dict):
        return {name: _described(one) for name, one in part.items()}
    if isinstance(part, (tuple, list)):
        return [_described(one) for one in part]
    if not len(part.shape):
        raise RefusalError(f"The data is not in batches: one of its tensors is a scalar. {_WANTED}")
    dtype = part.dtype.name
    if type(part).__module__ == "numpy":  # as Keras converts arrays
        dtype = "float32" if dtype == "float64" else "string" if part.dtype.kind in "OSU" else dtype
    return " ".join([dtype, *(str(int(size)) for size in part.shape[1:])])
