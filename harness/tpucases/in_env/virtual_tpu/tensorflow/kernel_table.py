"""Judge a step's ops by the TPU's own op registry, which `scripts/tpu_kernels.py` copies out of tensorflow-tpu."""

import functools
import json
import os
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

import tensorflow as tf

from .library import Library, node_name
from .private_names import kernels, op_def_registry

# The compiler's front end removes or inlines these before it looks for kernels.
_NEED_NO_KERNEL = ("NoOp", "PartitionedCall", "StatefulPartitionedCall")

# The copy was made with no libtpu loaded, and lacks the kernels of TensorFlow's tensorflow/core/tpu/kernels/xla/.
# These are the ops that its files register, each with its attributes for types. None narrows the types of a TPU.
_WITH_LIBTPU = {
    "GetItem": ["T"],
    "InfeedDequeue": ["dtype"],
    "InfeedDequeueTuple": ["dtypes"],
    "InplaceAdd": ["T"],
    "InplaceUpdate": ["T"],
    "OutfeedEnqueue": ["dtype"],
    "OutfeedEnqueueTuple": ["dtypes"],
    "XlaHostCompute": ["Tinputs", "Toutputs"],
    "XlaRecvFromHost": ["Toutput"],
    "XlaSendToHost": ["Tinput"],
}

Kernel = Dict[str, List[str]]  # the types that it allows, by attribute


def refusal(node: Any) -> Optional[str]:
    """None if a TPU has a kernel for the node. Otherwise the type that it lacks, or "" if it lacks the op."""
    return _lacking(node, _tpu_kernels().get(node.op, []))


def host_xla_takes(node: Any) -> bool:
    """Whether this TensorFlow can export the node, for which it uses XLA's kernels for the CPU."""
    return _lacking(node, _host_kernels(node.op)) is None


@functools.lru_cache(maxsize=None)
def _tpu_kernels() -> Dict[str, List[Kernel]]:
    with open(os.path.join(os.path.dirname(__file__), "tpu_kernels.json")) as file:
        table = json.load(file)
    copied = {
        op: [{name: table["types"][index] for name, index in kernel.items()} for kernel in each]
        for op, each in table["kernels"].items()
    }
    any_type = copied["Reshape"][0]["T"]  # its kernel narrows none either
    return {**{op: [dict.fromkeys(names, any_type)] for op, names in _WITH_LIBTPU.items()}, **copied}


@functools.lru_cache(maxsize=None)
def _host_kernels(op: str) -> List[Kernel]:
    return [
        {one.name: _types(one.allowed_values) for one in kernel.constraint}
        for kernel in kernels.get_registered_kernels_for_op(op).kernel
        if kernel.device_type == "XLA_CPU_JIT"
    ]


def _lacking(node: Any, candidates: List[Kernel]) -> Optional[str]:
    if node.op in _NEED_NO_KERNEL:
        return None
    lacking = ""
    for kernel in candidates:
        named = [name for name in kernel if name in node.attr]
        unmet = [kind for name in named for kind in _types(node.attr[name]) if kind not in kernel[name]]
        if not unmet:
            return None
        lacking = unmet[0]
    return lacking


def _types(value: Any) -> List[str]:
    return [tf.as_dtype(kind).name for kind in (value.type, *value.list.type) if kind]


def refused_nodes(library: Library) -> Iterator[Tuple[Any, Any, str]]:
    """Each node with no TPU kernel, with its function and `refusal`. Work on constants alone is folded beforehand."""
    for function in library.functions.values():
        folded: Set[str] = set()
        for node in function.node_def:
            data = [node_name(one) for one in node.input if one[0] != "^"]
            if node.op == "Const" or (data and folded.issuperset(data) and not _is_stateful(node.op)):
                folded.add(node.name)
                continue
            lacking = refusal(node)
            if lacking is not None:
                yield function, node, lacking


@functools.lru_cache(maxsize=None)
def _is_stateful(op: str) -> bool:
    definition = op_def_registry.get(op)
    return definition is None or bool(definition.is_stateful)
