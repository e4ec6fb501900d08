"""Run Python on the paths that an op is given, whether they are strings, tensors, or a graph's."""

import os
from typing import Any, Callable, List

import numpy as np
import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import callback_token


def each_path(function: Callable[[str], str], paths: Any) -> Any:
    if isinstance(paths, (str, bytes, os.PathLike)):
        changed = function(os.fsdecode(paths))
        return os.fsencode(changed) if isinstance(paths, bytes) else changed
    paths = tf.convert_to_tensor(paths, tf.string)
    return _applied(lambda texts: [function(text) for text in texts], paths, same_shape=True)


def all_paths(function: Callable[[List[str]], List[str]], paths: Any) -> Any:
    """The result is a vector, of any length."""
    return _applied(function, tf.convert_to_tensor(paths, tf.string), same_shape=False)


def _applied(function: Callable[[List[str]], List[str]], paths: Any, same_shape: bool) -> Any:
    def on_array(array: Any) -> Any:
        array = np.asarray(array, object)
        changed = np.array([os.fsencode(one) for one in function(list(map(os.fsdecode, array.flat)))], object)
        return changed.reshape(array.shape) if same_shape else changed

    if tf.executing_eagerly():
        return tf.constant(on_array(paths.numpy()), tf.string)
    # The bare op, since `tf.numpy_function` would be taken for the script's own.
    (result,) = tf.raw_ops.PyFuncStateless(input=[paths], token=callback_token(on_array), Tout=[tf.string])
    result.set_shape(paths.shape if same_shape else [None])
    return result
