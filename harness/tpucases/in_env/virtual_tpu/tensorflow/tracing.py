"""Trace a step through the real `tpu.replicate`, and put a call of the virtual TPU in the place of what it made.

The real code builds its graph in a FuncGraph on the side, since nothing here could run that. The part of it that is
marked for the TPU, the cluster, is the step.
"""

from dataclasses import dataclass
from typing import Any, Callable, Dict, List, Tuple
from unittest import mock

import tensorflow as tf

from ..limits import LimitError
from .private_names import (
    add_functions,
    add_op,
    auto_control_deps,
    control_flow_util,
    func_graph,
    ops,
    record,
    set_gradient,
    tpu,
    watched_variables,
)
from .system import HOST, replicas_of

_CALLS = ("EagerPyFunc", "StatefulPartitionedCall", "While", "If", "Case")
_replicate = tpu.split_compile_and_replicate  # the real one, before a virtual TPU is installed


@dataclass
class Step:
    replicas: int
    graph: Any
    cluster: List[Any]
    must_run: List[Any]
    inputs: List[Any]  # the cluster's, in `graph`
    sources: List[List[Any]]  # for each input, one for all replicas or one each: a tensor, or a fed one's index
    outputs: List[Any]
    arguments: List[Any]  # those of the inputs that were given to the step, and not captured
    soft_placement: bool
    fed: List[Any]  # the specs of what the graph around it feeds it

    def values(self, fed: Any, replica: int) -> List[Any]:
        chosen = (source[replica % len(source)] for source in self.sources)
        return [fed[one] if isinstance(one, int) else one for one in chosen]


before_each_call: List[Callable[[Step], None]] = []


def trace(
    replicate: Callable[[], Any],
    run: Callable[[Step, Any], List[Any]],
    traced: Callable[[Step], None] = lambda step: None,
) -> Any:
    """What `replicate` returns, with tensors that `run` computes. It gives each output for each replica in turn."""
    outer = tf.compat.v1.get_default_graph()
    if not isinstance(outer, func_graph.FuncGraph) or not tf.compat.v1.executing_eagerly_outside_functions():
        raise LimitError("the virtual TPU runs steps in tf.function only, not in a Session or an Estimator")
    if control_flow_util.GraphOrParentsInXlaContext(outer):  # XLA would refuse the callback below, which is ours
        raise LimitError(
            "`jit_compile=True` is set around `strategy.run`, and only a chip can tell what comes of that. "
            "Leave it out: a TPU compiles each step anyway"
        )
    graph = func_graph.FuncGraph(outer.name)
    with graph.as_default(), auto_control_deps.AutomaticControlDependencies() as order:
        results = replicate()
    step, fed, ends = _cut(graph, outer, order.ops_which_must_run)
    traced(step)
    types = [output.dtype for output in step.outputs for _ in range(step.replicas)]

    def callback(*values: Any) -> List[Any]:
        for watch in before_each_call:
            watch(step)
        return [*run(step, values), True]  # so that there is an op to return for a step that returns nothing

    with tf.device(HOST), record.stop_recording():
        *outputs, done = tf.py_function(callback, fed, [*types, tf.bool])
    _keep_alive(callback, outer)
    given = dict(zip((tensor.ref() for end in ends for tensor in end.outputs), outputs))
    for reference, output in given.items():
        output.set_shape(reference.deref().shape)
    _without_gradient(done.op, step, ends, fed, outputs)

    def in_outer(result: Any) -> Any:
        if isinstance(result, tf.Operation):
            return done.op
        return given.get(result.op.inputs[0].ref()) if tf.is_tensor(result) and result.op.inputs else None

    return [done.op, tf.nest.map_structure(in_outer, results[1], expand_composites=True)]


def only_traced(function: Any, *specs: Any) -> Tuple[Step, List[Any]]:
    """The step in a `tf.function`, and its first replica's inputs, of which some are specs. Nothing is run."""
    steps: List[Step] = []

    def replicate_here(*arguments: Any, **options: Any) -> Any:
        return trace(lambda: _replicate(*arguments, **options), lambda *_: [], steps.append)

    with mock.patch.object(tpu, "split_compile_and_replicate", replicate_here):
        function.get_concrete_function(*specs)
    return steps[-1], steps[-1].values(steps[-1].fed, 0)


def _cut(graph: Any, outer: Any, must_run: Any) -> Tuple[Step, List[Any], List[Any]]:
    """The step, the tensors of the outer graph that feed it, and its TPUReplicatedOutput ops."""
    operations = graph.get_operations()
    cluster = [op for op in operations if _has(op, "_tpu_replicate") or _has(op, "_pivot_for_cluster")]
    inside = set(cluster)
    metadata = next(op for op in cluster if op.type == "TPUReplicateMetadata")
    if metadata.get_attr("num_cores_per_replica") > 1:
        raise LimitError("the virtual TPU gives each replica one core, and cannot split a model over several")
    outside = [op for op in operations if op not in inside]
    inputs = [one for op in outside for one in op.outputs if any(user in inside for user in one.consumers())]
    ends = [op for op in outside if op.type == "TPUReplicatedOutput"]
    lifted = {internal.ref(): external for external, internal in graph.captures}
    fed: List[Any] = []

    def source(tensor: Any) -> List[Any]:
        value = _lift(tensor, outer, lifted)
        if isinstance(value, ops.EagerTensor):
            return replicas_of(value)
        fed.append(value)
        return [len(fed) - 1]

    def sources(tensor: Any) -> List[Any]:
        each = tensor.op.inputs if tensor.op.type == "TPUReplicatedInput" else [tensor]
        return [one for part in each for one in source(part)]

    found = [sources(tensor) for tensor in inputs]
    step = Step(
        replicas=metadata.get_attr("num_replicas"),
        graph=graph,
        cluster=cluster,
        must_run=[op for op in cluster if op in must_run],
        inputs=inputs,
        sources=found,
        outputs=[end.inputs[0] for end in ends],
        arguments=[one for one in inputs if one.op.type == "TPUReplicatedInput" and one.dtype != tf.resource],
        soft_placement=metadata.get_attr("allow_soft_placement"),
        fed=[tf.TensorSpec(one.shape, one.dtype) for one in fed],
    )
    return step, fed, ends


def _has(op: Any, attribute: str) -> bool:
    try:
        op.get_attr(attribute)
    except ValueError:
        return False
    return True


def _lift(tensor: Any, outer: Any, lifted: Dict[Any, Any]) -> Any:
    """The tensor as the outer graph has it. The host's share of the work, which pads the inputs, is copied there."""
    if tensor.ref() not in lifted:
        op = tensor.op
        if op.type == "Const":
            with tf.init_scope():
                lifted[tensor.ref()] = tf.constant(tf.get_static_value(tensor), tensor.dtype)
            return lifted[tensor.ref()]
        if op.type in ("If", "StatelessIf"):
            add_functions(op.graph, outer)
        inputs = [outer.capture(_lift(one, outer, lifted)) for one in op.inputs]
        attributes = {name: value for name, value in op.node_def.attr.items() if not name.startswith("_")}
        copy = add_op(outer, op.type, inputs, [one.dtype for one in op.outputs], attributes)
        lifted.update(zip((one.ref() for one in op.outputs), copy.outputs))
    return lifted[tensor.ref()]


def _keep_alive(callback: Any, graph: Any) -> None:
    """TensorFlow holds a callback only through the graph that made it, and drops the graph of a loop's body."""
    while isinstance(graph, func_graph.FuncGraph):
        graph._tpucases_steps = [*getattr(graph, "_tpucases_steps", ()), callback]
        graph = graph.outer_graph


def _without_gradient(op: Any, step: Step, ends: List[Any], fed: List[Any], outputs: List[Any]) -> None:
    """A callback has a gradient, and a TPU's output has none. Ask the real graph, so that the error is its own."""

    def real_gradient(*_: Any) -> Any:
        with step.graph.as_default():
            tf.gradients([end.outputs[0] for end in ends], step.inputs)
        return [None] * len(fed)

    set_gradient(op, real_gradient)
    if record.could_possibly_record():
        watched = [*fed, *(variable.handle for variable in watched_variables(step.graph))]
        record.record_operation("TPUReplicatedOutput", outputs, watched, real_gradient)


def _steps_write_every_variable(op: Any, reads: Any, writes: Any) -> bool:
    """The callback reaches variables by itself. This keeps it in order with the ops that read or write them."""
    if op.type not in _CALLS or not hasattr(op.graph, "_tpucases_steps"):
        return False
    missing = [one for one in op.graph.inputs + op.graph.internal_captures if one.dtype == tf.resource]
    missing = [one for one in missing if one not in writes]
    writes.update(missing)
    return bool(missing)


auto_control_deps.register_acd_resource_resolver(_steps_write_every_variable)
