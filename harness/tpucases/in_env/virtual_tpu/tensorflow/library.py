"""A step as plain FunctionDefs with no trace of the TPU's marks, and the edits that are made to them."""

import copy
import hashlib
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

import tensorflow as tf

from .private_names import attr_value_pb2, context, function_def, functions_of
from .tracing import Step

_MARKS = ("_tpu_replicate", "_pivot_for_cluster", "_class", "_XlaMustCompile", "_tpu_input_identity")
_ROOT = "step"


class Library:
    """The step's function, which comes last, and all that it calls. `used` says which of the step's inputs it takes."""

    def __init__(self, step: Step) -> None:
        order = sorted(range(len(step.inputs)), key=lambda index: step.inputs[index].dtype == tf.resource)
        inputs = [step.inputs[index] for index in order]
        root = function_def(step.graph, _ROOT, step.cluster, inputs, step.outputs, step.must_run)
        root.ClearField("arg_attr")
        root.ClearField("resource_arg_unique_id")
        _sink_constants(root, step, order)
        self.used = [order[position] for position in prune(root)]
        self.functions: Dict[str, Any] = {}
        self._graphs = {_ROOT: step.graph}
        self._callers: Dict[str, Tuple[str, str]] = {}
        self._add(root, functions_of(step.graph))

    @property
    def root(self) -> Any:
        return self.functions[_ROOT]

    def nodes(self) -> Iterator[Tuple[Any, Any]]:
        return ((function, node) for function in self.functions.values() for node in list(function.node_def))

    def copy(self) -> "Library":
        other = copy.copy(self)
        other.functions = copy.deepcopy(self.functions)
        return other

    def origins(self, function: Any, node: Any) -> List[Optional[Any]]:
        """The op that a node was made from, then its callers. None for those in a function loaded from a file."""
        place: Optional[Tuple[str, str]] = (function.signature.name, node.name)
        found = []
        while place is not None:
            try:
                found.append(self._graphs[place[0]].get_operation_by_name(place[1]))
            except (KeyError, AttributeError):
                found.append(None)
            place = self._callers.get(place[0])
        return found

    def register(self) -> str:
        """Give the functions to TensorFlow, and return the step's name. Names follow content, as the cache does."""
        names: Dict[str, str] = {}
        for name, function in self.functions.items():
            for node in function.node_def:
                for called in calls_in(node):
                    called.name = names.get(called.name, called.name)
            function.signature.name = ""
            digest = hashlib.sha256(function.SerializeToString(deterministic=True)).hexdigest()
            names[name] = function.signature.name = "cluster_" + digest[:16]
            if not context.context().has_function(names[name]):
                context.context().add_function_def(function)
        return names[_ROOT]

    def _add(self, function: Any, known: Any) -> None:
        for node in function.node_def:
            node.device = ""
            for mark in _MARKS:
                if mark in node.attr:
                    del node.attr[mark]
            node.ClearField("experimental_debug_info")
            node.input[:] = [one for one in node.input if one[0] != "^"] + sorted(x for x in node.input if x[0] == "^")
            if node.op == "TPUReplicateMetadata":
                become(node, "NoOp", [])
            for called in calls_in(node):
                if called.name not in self.functions:
                    self._graphs[called.name] = getattr(known.get(called.name), "graph", None)
                    self._callers[called.name] = (function.signature.name, node.name)
                    self._add(copy.deepcopy(context.context().get_function_def(called.name)), known)
        if "_XlaMustCompile" in function.attr:
            del function.attr["_XlaMustCompile"]
        function.signature.control_output.sort()
        self.functions[function.signature.name] = function


def _sink_constants(root: Any, step: Step, order: List[int]) -> None:
    """A constant that the step captures from the function around it is a constant to the TPU's compiler too."""
    captured = {internal.ref(): external for external, internal in step.graph.captures}
    renamed = {}
    for argument, index in zip(root.signature.input_arg, order):
        external = captured.get(step.inputs[index].ref())
        if external is not None and not hasattr(external, "numpy") and external.op.type == "Const":
            renamed[argument.name] = constant(root, argument.name + "/sunk", tf.get_static_value(external))
    for node in root.node_def if renamed else ():
        node.input[:] = [renamed.get(one, one) for one in node.input]


def node_name(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def prune(function: Any) -> List[int]:
    """Drop the nodes and arguments on which nothing depends, as a TPU does. Returns the arguments that stay."""
    nodes = {node.name: node for node in function.node_def}
    pending = [*map(node_name, function.ret.values()), *function.control_ret.values()]
    live: Set[str] = set()
    while pending:
        name = pending.pop()
        if name not in live:
            live.add(name)
            pending += map(node_name, nodes[name].input) if name in nodes else ()
    kept = [index for index, argument in enumerate(function.signature.input_arg) if argument.name in live]
    for repeated in (function.node_def, function.signature.input_arg):
        for index in reversed(range(len(repeated))):
            if repeated[index].name not in live:
                del repeated[index]
    return kept


def calls_in(node: Any) -> List[Any]:
    """The names of the functions that a node calls, as messages that can be changed."""
    found: List[Any] = []
    for value in node.attr.values():
        found += [value.func] if value.HasField("func") else value.list.func
    return found


def become(node: Any, op: str, inputs: List[str], **attributes: Any) -> None:
    """Turn a node into another op. It keeps its name and its place in the order of the step."""
    node.op = op
    node.input[:] = [*inputs, *(one for one in node.input if one[0] == "^")]
    values = {name: _attribute(value) for name, value in attributes.items()}
    node.ClearField("attr")
    node.ClearField("experimental_type")
    for name, value in values.items():
        node.attr[name].CopyFrom(value)


def add(function: Any, name: str, op: str, inputs: List[str], **attributes: Any) -> str:
    """Add a node whose one result is called `output`, and return the reference to that."""
    become(function.node_def.add(name=name), op, inputs, **attributes)
    return name + ":output:0"


def constant(function: Any, name: str, value: Any) -> str:
    tensor = tf.make_tensor_proto(value)
    return add(
        function, name, "Const", [], dtype=tf.as_dtype(tensor.dtype), value=attr_value_pb2.AttrValue(tensor=tensor)
    )


def become_call(node: Any, python: Callable[..., Any], types: List[Any]) -> Any:
    """Turn a node into a call of a Python function of its first inputs. The caller keeps what is returned alive."""
    traced = tf.function(python, autograph=False).get_concrete_function(*(tf.TensorSpec(None, one) for one in types))
    name = attr_value_pb2.AttrValue(func=attr_value_pb2.NameAttrList(name=traced.name))
    become(node, "PartitionedCall", node.input[: len(types)], Tin=types, Tout=[traced.outputs[0].dtype], f=name)
    return traced


def type_of(node: Any) -> Any:
    return tf.as_dtype(node.attr["T"].type)


def _attribute(value: Any) -> Any:
    kind = attr_value_pb2.AttrValue
    if isinstance(value, tf.DType):
        return kind(type=value.as_datatype_enum)
    if isinstance(value, list):
        return kind(list=kind.ListValue(type=[one.as_datatype_enum for one in value]))
    return kind(s=value.encode()) if isinstance(value, str) else value
