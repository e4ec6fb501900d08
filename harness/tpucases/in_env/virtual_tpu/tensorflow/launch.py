"""The virtual TPU at work: each step is judged once for its shapes, by the compiler if there is one, and executed."""

import functools
import threading
from typing import Any, Dict, List, Optional, Tuple

import tensorflow as tf
from tensorflow.python.eager import execute
from tensorflow.python.framework import errors_impl
from tensorflow.python.tpu import tpu

from ...process.messages import CompileRequest, VirtualSlice
from ..compiler.server import compile_program
from ..launch import CannotStandInError, Listener, Program
from ..limits import host_allowance
from . import system
from .execution import Executor
from .export import Exporter
from .library import Library
from .planning import bytes_of, plan_of
from .tracing import Step, trace


class VirtualTpu:
    def __init__(self, slice_: VirtualSlice, listener: Listener) -> None:
        self._slice, self._listener = slice_, listener
        self._pending: Optional[BaseException] = None
        self._turn = threading.RLock()

    def install(self) -> None:
        """Call this once, before TensorFlow's first op."""
        system.install(self._slice.cores)
        replicate, call = tpu.split_compile_and_replicate, execute.quick_execute

        @functools.wraps(replicate)
        def replicate_here(*arguments: Any, **options: Any) -> Any:
            try:
                run = functools.partial(self._run, _Runs(self._slice, self._listener))
                return trace(lambda: replicate(*arguments, **options), run)
            except CannotStandInError as limit:
                self._listener.cannot(str(limit), None)
                raise

        def call_and_raise(*arguments: Any, **options: Any) -> Any:
            try:
                return call(*arguments, **options)
            except tf.errors.OpError:
                pending, self._pending = self._pending, None
                if pending is None:
                    raise
            raise pending  # as it was: TensorFlow gives any exception in a callback a class and a text of its own

        tpu.split_compile_and_replicate = replicate_here
        # TensorFlow's debugging switches replace the first, with functions that call the second.
        execute.execute = execute.quick_execute = call_and_raise

    def _run(self, runs: "_Runs", step: Step, fed: Any) -> List[Any]:
        try:
            with self._turn:
                outputs = runs.run(step, [step.values(fed, replica) for replica in range(step.replicas)])
        except BaseException as error:
            self._pending = error
            raise RuntimeError("the virtual TPU stopped this step") from None
        return [value for values in zip(*outputs) for value in values]


class _Runs:
    """The programs of one step. Nothing is made until it runs, since TensorFlow throws some traces away."""

    def __init__(self, slice_: VirtualSlice, listener: Listener) -> None:
        self._slice, self._listener = slice_, listener
        self._library: Optional[Library] = None
        self._exporter: Optional[Exporter] = None
        self._executor: Optional[Executor] = None
        self._programs: Dict[Any, Tuple[Program, Any]] = {}

    def run(self, step: Step, values: List[List[Any]]) -> List[List[Any]]:
        given = dict(zip((one.ref() for one in step.inputs), values[0]))
        key = tuple(tuple(one.shape) for one in values[0] if one.dtype != tf.resource)
        fresh = Program(step, [given[one.ref()].shape.as_list() for one in step.arguments])
        program, result = self._programs.get(key, (fresh, None))
        self._listener.running(program)
        try:
            new = key not in self._programs
            if new:
                result = self._compile(program, values[0])
                self._programs[key] = program, result
            if program.accepted and self._listener.may_execute(program):
                assert self._library is not None
                if new:
                    self._listener.first_executing(program, self._library, values[0])
                self._executor = self._executor or Executor(step, self._library, self._listener.executes_with_xla)
                return self._executor.run(values)
        except CannotStandInError as limit:
            self._programs[key] = program, result
            self._listener.cannot(str(limit), program)
        if program.plan is not None:
            self._listener.giving_zeros(sum(map(bytes_of, (result.tuple_shapes or [result])[: len(step.outputs)])))
        return [_zeros(program, result)] * step.replicas

    def _compile(self, program: Program, values: List[Any]) -> Any:
        """The shape of the program's result, if it has come so far."""
        self._library = self._library or Library(program.step)
        self._exporter = self._exporter or Exporter(program.step, self._library)
        try:
            module = self._exporter.hlo(values)
        except tf.errors.OpError as error:
            program.unsupported = self._exporter.unsupported
            self._listener.refused(program, error)
            return None
        program.hlo = module
        if self._slice.compiler:
            self._ask_compiler(program, module)
        else:
            for_cpu = functools.partial(self._exporter.compiled_for_cpu, values)
            wanted = functools.partial(self._listener.wants_estimate, program)
            program.plan = plan_of(module, for_cpu, host_allowance() / program.step.replicas, wanted)
            self._listener.planned(program)
        program.hlo = None
        return module.host_program_shape.result

    def _ask_compiler(self, program: Program, module: Any) -> None:
        request = CompileRequest(self._slice.topology, self._slice.topology_options, program.step.replicas)
        answer = compile_program(self._slice.compiler, request, module.SerializeToString(deterministic=True))
        program.compiled = answer
        if answer.trouble:
            raise CannotStandInError(answer.trouble)
        if answer.signal:
            self._listener.aborted(program)
        elif answer.error:
            kind = errors_impl.exception_type_from_error_code(answer.code)
            # tensorflow-tpu's libtpu has the memory report in its error. This newer one logs it.
            report = "".join(answer.log.partition("XLA:TPU compile permanent error")[1:])[:20_000]
            self._listener.refused(program, kind(None, None, f"{answer.error}\n{report}".strip()))
        else:
            self._listener.compiled(program)


def _zeros(program: Program, result: Any) -> List[Any]:
    """Outputs for a step that is not executed. With no program to tell, a size that is open is the batch's."""
    outputs = program.step.outputs
    if result is not None:
        shapes = [list(one.dimensions) for one in result.tuple_shapes or [result]]
    else:
        batch = next((shape[0] for shape in program.shapes if shape), 1)
        shapes = [[batch if size is None else size for size in one.shape] if one.shape.rank else [] for one in outputs]
    return [_zeros_of(shape, output.dtype) for output, shape in zip(outputs, shapes)]


def _zeros_of(shape: List[int], dtype: Any) -> Any:
    """A block this large comes fresh from the kernel, as zeros, and takes no memory until it is written."""
    if tf.TensorShape(shape).num_elements() >= 2**26 and dtype in (tf.float32, tf.int32):
        return tf.raw_ops.Empty(shape=shape, dtype=dtype, init=False)
    return tf.zeros(shape, dtype)
