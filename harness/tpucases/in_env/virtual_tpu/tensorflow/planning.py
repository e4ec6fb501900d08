"""What a step needs, where there is no TPU compiler to say: from its HLO, and from XLA's compiler for the CPU."""

import functools
import operator
import re
from typing import Any, Callable, Dict, Iterable, NamedTuple

from ...process.messages import Plan
from ..limits import bytes_to_execute
from .private_names import xla_data_pb2

# These make no tensor of their own.
_VIEWS = ("parameter", "tuple", "get-tuple-element", "bitcast", "reshape")


class Rough(NamedTuple):
    """What the HLO alone tells of a step."""

    tensors: int
    flops: float
    peak_bytes: int  # of the tensors that are alive at once, if no op were fused


def plan_of(
    module: Any, compiled_for_cpu: Callable[[], Any], harmless_bytes: float, wanted: Callable[[Rough], bool]
) -> Plan:
    """Compiling for the CPU takes seconds. It is spared if all the step's tensors at once are still harmless."""
    floor, flops = sum(map(bytes_of, module.host_program_shape.parameters)), sum(map(_flops, module.computations))
    tensors = [size for computation in module.computations for size in _tensors(computation)]
    needed = sum(tensors) > harmless_bytes and wanted(Rough(len(tensors), flops, sum(map(_peak, module.computations))))
    compiled = compiled_for_cpu() if needed else None
    if compiled is None or not compiled.buffer_assignment.buffer_allocations:
        return Plan(floor, None, sum(tensors), flops)
    buffers = compiled.buffer_assignment.buffer_allocations
    own = [one for one in buffers if not (one.is_entry_computation_parameter or one.is_thread_local)]
    temporary = sum(one.size for one in own if not one.maybe_live_out) + _inside_libraries(compiled.hlo_module)
    output = sum(one.size for one in buffers if one.maybe_live_out)
    estimate = floor + temporary + sum(one.size for one in own if one.maybe_live_out)
    # TensorFlow's plain kernels, which execute most steps, also make the tensors that XLA fuses away.
    return Plan(floor, estimate, bytes_to_execute(output, max(temporary, *tensors)), flops)


def bytes_of(shape: Any) -> int:
    if shape.element_type == xla_data_pb2.TUPLE:
        return sum(map(bytes_of, shape.tuple_shapes))
    bits = re.match(r"[A-Z]+(\d+)", xla_data_pb2.PrimitiveType.Name(shape.element_type))
    return product(shape.dimensions) * (int(bits[1]) if bits else 8) // 8


def _tensors(computation: Any) -> Iterable[int]:
    return (bytes_of(one.shape) for one in computation.instructions if one.opcode not in _VIEWS)


def _peak(computation: Any) -> int:
    """In the order of the HLO. A view counts as a copy, since it keeps its operand alive."""
    instructions = computation.instructions
    last_use = {operand: index for index, one in enumerate(instructions) for operand in one.operand_ids}
    freed: Dict[int, int] = {}
    alive = peak = 0
    for index, one in enumerate(instructions):
        size, end = bytes_of(one.shape), last_use.get(one.id, len(instructions))
        freed[end] = freed.get(end, 0) + size
        peak = max(peak, alive + size)
        alive += size - freed.pop(index, 0)
    return peak


def _inside_libraries(module: Any) -> int:
    """Newer releases hand runs of ops to a library, which allocates for itself. The plan then shows nothing at all."""
    handed_over = {
        called
        for computation in module.computations
        for one in computation.instructions
        if one.fusion_kind == "kCustom"
        for called in one.called_computation_ids
    }
    return max((size for one in module.computations if one.id in handed_over for size in _tensors(one)), default=0)


def _flops(computation: Any) -> float:
    shapes, total = {one.id: one.shape.dimensions for one in computation.instructions}, 0.0
    for one in computation.instructions:
        if one.opcode == "dot":
            each = 2 * product(
                shapes[one.operand_ids[0]][axis] for axis in one.dot_dimension_numbers.lhs_contracting_dimensions
            )
        elif one.opcode == "convolution":
            kernel, features = (
                shapes[one.operand_ids[1]],
                one.convolution_dimension_numbers.kernel_output_feature_dimension,
            )
            each = 2 * product(kernel) // max(kernel[features], 1)
        else:
            each = int(one.opcode not in _VIEWS)
        total += each * product(one.shape.dimensions)
    return total


def product(sizes: Iterable[int]) -> int:
    return functools.reduce(operator.mul, sizes, 1)  # Python 3.7 has no math.prod
