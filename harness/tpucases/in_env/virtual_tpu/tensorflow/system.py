"""The layer under the resolver: logical CPUs in place of the cores, and the variables on them. CPU 0 is the host."""

import functools
from types import SimpleNamespace
from typing import Any, List, Optional

import tensorflow as tf

from . import feeding
from .private_names import context, ops, resource_variable_ops, tpu

_CPU = "/job:localhost/replica:0/task:0/device:CPU:{}"
HOST = _CPU.format(0)


class _CoreName(str):
    """A logical CPU's name, which TPUStrategy takes for a TPU core's."""

    def __contains__(self, text: Any) -> bool:
        return text == "device:TPU:" or super().__contains__(text)


def core(index: int) -> str:
    return _CPU.format(index + 1)


def first_core() -> str:
    """Or the host, in a process that had started before a virtual TPU could be made."""
    return core(0) if core(0) in context.context().devices() else HOST


def replicas_of(handle: Any) -> List[Any]:
    """The handles in a packed one. Any other handle is the same for every replica, and gives a list of one."""
    return list(getattr(handle, "_tpucases_replicas", [handle]))


def install(cores: int) -> None:
    """Make every resolver find the virtual TPU. This runs no op, so a script can still configure TensorFlow."""
    _add_cores_at_start(cores)
    _list_cores_as_tpus(cores)
    _remember_packed_handles()
    feeding.install()
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver
    construct = resolver.__init__

    @functools.wraps(construct)
    def construct_local(self: Any, *_: Any, **__: Any) -> None:
        construct(self, "local")

    devices = [SimpleNamespace(name=_CoreName(core(index)), device_type="TPU") for index in range(cores)]
    resolver.__init__ = construct_local
    resolver.num_accelerators = lambda *_, **__: {"TPU": cores}
    resolver.get_tpu_system_metadata = lambda self: tf.tpu.experimental.TPUSystemMetadata(
        cores, 1, cores, None, devices
    )
    tpu._tpu_system_device_name = lambda job: HOST
    tpu.shutdown_system = lambda *_, **__: tf.no_op()


def _add_cores_at_start(cores: int) -> None:
    start = context.Context.ensure_initialized

    def start_with_cores(self: Any) -> None:
        if not self._initialized:
            cpu = self.list_physical_devices("CPU")[0]
            self.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * (cores + 1))
            # Each replica that waits at an all-reduce holds a thread.
            self.inter_op_parallelism_threads = max(self.inter_op_parallelism_threads, cores + 4)
            context.Context.ensure_initialized = start
        start(self)

    context.Context.ensure_initialized = start_with_cores


def _list_cores_as_tpus(cores: int) -> None:
    logical, physical = context.Context.list_logical_devices, context.Context.list_physical_devices

    def list_logical(self: Any, device_type: Any = None) -> List[Any]:
        found = logical(self, device_type)
        tpus = [context.LogicalDevice(_CoreName(core(index)), "TPU") for index in range(cores)]
        return tpus if device_type == "TPU" else list(found) if device_type else [found[0], *tpus]

    def list_physical(self: Any, device_type: Any = None) -> List[Any]:
        tpus = [context.PhysicalDevice(f"/physical_device:TPU:{index}", "TPU") for index in range(cores)]
        return tpus if device_type == "TPU" else list(physical(self, device_type))

    context.Context.list_logical_devices, context.Context.list_physical_devices = list_logical, list_physical


def _remember_packed_handles() -> None:
    pack = ops.pack_eager_tensors

    def pack_and_remember(tensors: Any, ctx: Any = None) -> Any:
        packed = pack(tensors, ctx)
        packed._tpucases_replicas = list(tensors)
        return packed

    ops.pack_eager_tensors = pack_and_remember


def value_of(handle: Any) -> Optional[Any]:
    """None if the resource is a table, an iterator or anything else that is no variable."""
    described = getattr(resource_variable_ops.get_eager_safe_handle_data(handle), "shape_and_type", ())
    if not described:
        return None
    try:
        with tf.device(handle.device):
            return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.as_dtype(described[0].dtype))
    except tf.errors.InvalidArgumentError:
        return None


def new_handle(value: Any, device: str) -> Any:
    """A variable that lives as long as its handle. It shares the value's memory until one of them is written."""
    with tf.device(device):
        handle = resource_variable_ops.eager_safe_variable_handle(value, value.shape, None, "copy", graph_mode=False)
        tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle


def on_first_core(handle: Any) -> Any:
    """XLA takes the variables of one device only. For an export, any variable will do for another resource."""
    value = value_of(handle)
    if value is not None and handle.device == first_core():
        return handle
    return new_handle(tf.constant(0.0) if value is None else value, first_core())
