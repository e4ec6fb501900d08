"""JAX's virtual TPU: each program is lowered for a TPU, compiled by libtpu if it is there, and run on the CPU.

The two hooks sit where every program passes, so `jit`, `pmap`, `shard_map`, Pallas and single ops are all caught.
JAX has no public way to do this. The private names used in this folder were tried from 0.6.2 to 0.12.2.
"""

import inspect
import weakref
from dataclasses import dataclass
from typing import Any, Callable, Dict, List, Tuple

from jax._src import compiler, stages, xla_bridge
from jax._src.interpreters import mlir, pxla
from jax._src.lib import xla_client
from jax.experimental import topologies

from .cores import described_cores
from .disguise import disguised_client
from .launch import Lowering, lower_for_cpu

_ANALYSES = ("as_text", "memory_analysis", "cost_analysis")
# Newer releases hand runs of ops to a library that allocates for itself, so that the plan shows no memory at all.
_NO_LIBRARY_FUSIONS = [("xla_cpu_experimental_ynn_fusion_type", "")]


@dataclass
class Program:
    """One program on its way to the TPU."""

    lowering: Lowering
    module: Any  # as lowered for the TPU
    cores: List[Any]  # libtpu's compile-only devices, or descriptions of them
    options: Any
    executable: Any = None
    for_cpu: Any = None  # the same program as the CPU's compiler made it, whether or not that is what runs
    is_placeholder: bool = False  # for one that was refused

    def compiled(self) -> Any:
        """The compiler's own exception passes through, as JAX rewrites it for a real chip."""
        if self.executable is None:
            self.executable = _backend_compile(self.cores[0].client, self.module, self.cores, self.options, [])
        return self.executable


class VirtualTpu:
    """JAX's "tpu" backend, which starts on first use as a real one does. Its own "cpu" backend remains, as the host."""

    def __init__(self, topology: str, topology_options: Dict[str, str], cores: int, has_libtpu: bool = True) -> None:
        """With no number of cores, it has all of the topology's."""
        self._topology, self._topology_options, self._count = topology, topology_options, cores
        self._has_libtpu = has_libtpu
        self._cpu_flags = [] if has_libtpu else _NO_LIBRARY_FUSIONS
        self._cores: List[Any] = []
        self._client: Any = None
        self._host: Any = None
        self._lowerings: Any = weakref.WeakKeyDictionary()  # by module
        # By what the CPU runs in its place, each program and the Python callbacks that must live as long as it does.
        self._programs: Dict[Any, Tuple[Program, Any]] = {}
        self._lower: Any = mlir.lower_jaxpr_to_module
        self._compile: Any = compiler.compile_or_get_cached

    def install(self) -> None:
        xla_bridge.register_backend_factory("tpu", self.start, priority=300, fail_quietly=False)
        mlir.lower_jaxpr_to_module = self._lower_hook
        compiler.compile_or_get_cached = self._compile_hook
        # Some releases hand a compilation for an absent TPU to a TPU that is present, which here is the CPU.
        compiler._get_cross_compile_backend = lambda _: None
        for name in _ANALYSES:
            setattr(pxla.MeshExecutable, name, self._from_the_tpu_compiler(getattr(pxla.MeshExecutable, name)))

    def start(self) -> Any:
        if self._has_libtpu:
            cores = topologies.get_topology_desc(self._topology, "tpu", **self._topology_options).devices
        else:
            cores = described_cores(self._topology, self._topology_options)
        self._cores = cores[: self._count or None]
        self._client = disguised_client(self._cores, self._has_libtpu)
        self._host = xla_client.make_cpu_client(num_devices=1)
        return self._client

    def lower_for_tpu(self, lowering: Lowering) -> Any:
        return self._lower(**lowering)

    def prepare(self, program: Program, load: Callable[[Lowering], Any]) -> Any:
        """Have the TPU compiler judge the program, and give what the CPU is to execute."""
        program.compiled()
        return load(program.lowering)

    def cannot_analyse(self, name: str, for_cpu: bool) -> None:
        """The caller wants libtpu's figures or text, and there are none. It then gets the CPU's, or else None."""

    def _lower_hook(self, *positional: Any, **named: Any) -> Any:
        if self._client is None or named["backend"] is not self._client or tuple(named["platforms"]) != ("tpu",):
            return self._lower(*positional, **named)
        lowering = dict(inspect.signature(self._lower).bind(*positional, **named).arguments)
        lowered = self.lower_for_tpu(lowering)
        self._lowerings[lowered.module] = lowering
        return lowered

    def _compile_hook(self, backend: Any, module: Any, *positional: Any, **named: Any) -> Any:
        if backend is not self._client:
            return self._compile(backend, module, *positional, **named)
        given = inspect.signature(self._compile).bind(backend, module, *positional, **named).arguments
        devices = list(given["executable_devices"] if "executable_devices" in given else given["devices"].flat)
        cores = [self._cores[device.id] for device in devices]
        program = Program(self._lowerings[module], module, cores, given["compile_options"])
        options = xla_client.CompileOptions.ParseFromString(program.options.SerializeAsString())
        # Both are for the TPU alone: its own compiler flags, and a tuple in place of very many arguments.
        options.env_option_overrides, options.parameter_is_tupled_arguments = self._cpu_flags, False

        def load(lowering: Lowering) -> Any:
            lowered = lower_for_cpu(self._lower, lowering, self._host)
            try:  # not through `_compile`, which would store the CPU's code in the user's cache of TPU programs
                loaded = _backend_compile(backend, lowered.module, devices, options, lowered.host_callbacks)
            except Exception as error:
                if not self._cpu_flags or "No such compile option" not in str(error):
                    raise
                self._cpu_flags = options.env_option_overrides = []  # this release has no such library
                return load(lowering)
            self._programs[loaded] = program, lowered.keepalive
            if lowering is program.lowering:
                program.for_cpu = loaded
            return loaded

        return self.prepare(program, load)

    def _from_the_tpu_compiler(self, analysis: Any) -> Any:
        def method(executable: Any) -> Any:
            if executable.xla_executable not in self._programs:
                return analysis(executable)
            program, _ = self._programs[executable.xla_executable]
            real = None if program.is_placeholder else program.compiled() if self._has_libtpu else program.for_cpu
            if real is None or not self._has_libtpu:
                self.cannot_analyse(analysis.__name__, real is not None)
            if real is None:
                return None
            return analysis(type("Analysed", (stages.Executable,), {"xla_extension_executable": lambda _: real})())

        return method


def _backend_compile(backend: Any, module: Any, devices: List[Any], options: Any, callbacks: List[Any]) -> Any:
    compile_and_load = getattr(compiler, "backend_compile_and_load", None) or compiler.backend_compile
    takes_devices = "executable_devices" in inspect.signature(compile_and_load).parameters
    where = [xla_client.DeviceList(tuple(devices))] if takes_devices else []
    return compile_and_load(backend, module, *where, options, callbacks)
