"""TensorFlow's private calls that differ by release. `check` traces and exports with releases too old to execute."""

import contextlib
import importlib
import inspect
from typing import Any, List

import tensorflow as tf
from tensorflow.python import eager
from tensorflow.python.eager import context

record: Any = getattr(eager, "record", None) or importlib.import_module("tensorflow.python.eager.tape")


def c_graph(graph: Any) -> Any:
    """A context manager."""
    return graph._c_graph.get() if hasattr(graph._c_graph, "get") else contextlib.nullcontext(graph._c_graph)


def compiler_ir(name: str, device: str, specs: List[Any], handles: List[Any], stage: str) -> bytes:
    get = context.context().get_compiler_ir
    parameters = inspect.signature(get).parameters
    if "args" in parameters:  # it takes tensors only. These are never written, so they take no real memory.
        inputs = {
            "args": [*(tf.raw_ops.Empty(shape=one.shape, dtype=one.dtype, init=False) for one in specs), *handles]
        }
    else:
        inputs = {"flat_args": specs, "captured_inputs": handles}
    newer = {"platform_name": None} if "platform_name" in parameters else {}
    return bytes(get(function_name=name, device_name=device, stage=stage, **inputs, **newer))
