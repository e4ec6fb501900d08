"""Outside compilation: the ops of a step that a TPU leaves to the host are no part of its program."""

import os
import re
from typing import Any, Dict, Set

import tensorflow as tf

from ..limits import LimitError
from .kernel_table import refusal
from .library import Library, add, become, constant, node_name
from .private_names import context, op_def_registry, tensors_in


def uses_mlir_bridge() -> bool:
    """Only the MLIR bridge moves ops to the host by itself, and open-source TensorFlow uses it only when told to."""
    flag = re.search(r"--tf_mlir_enable_mlir_bridge(=(true|1))?(\s|$)", os.environ.get("TF_XLA_FLAGS", ""))
    return bool(flag) or "ENABLED" in _rollout()


def _rollout() -> str:
    experimental = context.context().config.experimental
    kinds = experimental.DESCRIPTOR.fields_by_name["mlir_bridge_rollout"].enum_type.values_by_number
    return str(kinds[experimental.mlir_bridge_rollout].name)


def remove_host_ops(library: Library, automatic: bool) -> None:
    """What the TPU would receive from the host becomes random numbers, of which the compiler knows as little."""
    for function in library.functions.values():
        host = {node.name: node for node in function.node_def if _on_host(node, automatic)}
        if not host:
            continue
        received: Dict[str, str] = {}
        wanted: Set[str] = {one for node in function.node_def if node.name not in host for one in node.input}
        for reference in sorted(wanted | set(function.ret.values())):
            if reference[0] != "^" and node_name(reference) in host:
                received[reference] = _received(library, function, host[node_name(reference)], reference)
        for node in function.node_def:
            node.input[:] = [received.get(one, one) for one in node.input]
        function.ret.update({name: received.get(one, one) for name, one in function.ret.items()})
        for node in host.values():
            become(node, "NoOp", [])


def _on_host(node: Any, automatic: bool) -> bool:
    if "_xla_outside_compilation" in node.attr:
        return True
    return automatic and refusal(node) is not None


def _received(library: Library, function: Any, node: Any, reference: str) -> str:
    op = library.origins(function, node)[0]
    output = op.outputs[_position(node, reference)] if op is not None else None
    if output is None or not output.shape.is_fully_defined() or not output.dtype.is_numpy_compatible:
        raise LimitError(f"{node.op} runs on the host, and the size of what it sends to the TPU is not fixed")
    name = reference.replace(":", "/")
    if output.dtype == tf.string:
        return constant(function, name, tf.fill(output.shape, "").numpy())
    shape = constant(function, name + "/shape", tf.constant(output.shape.as_list(), tf.int32).numpy())
    noise = add(function, name + "/noise", "RandomUniform", [shape], T=tf.int32, dtype=tf.float32)
    add(function, name, "Cast", [noise], SrcT=tf.float32, DstT=output.dtype)
    return name + ":y:0"


def _position(node: Any, reference: str) -> int:
    """A reference names an output and an index in it, since an output may be a list."""
    _, name, index = reference.split(":")
    outputs = list(op_def_registry.get(node.op).output_arg)
    before = outputs[: [one.name for one in outputs].index(name)]
    return int(index) + sum(tensors_in(one, node) for one in before)
