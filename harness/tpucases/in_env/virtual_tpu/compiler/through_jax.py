"""Compile in this process through JAX, as `--device=tpu-compiler` does beside tensorflow-tpu's own libtpu.

The calls are private, and those of the JAX that is locked there. Cases name the class of its exceptions.
"""

from typing import Dict


def compile_hlo(hlo: bytes, topology: str, topology_options: Dict[str, str]) -> None:
    """Compile a serialized HloModuleProto for one core. The compiler's own exception passes through."""
    from jax._src.lib import xla_client
    from jax.experimental import topologies

    device = topologies.get_topology_desc(platform="tpu", topology_name=topology, **topology_options).devices[0]
    module = xla_client._xla.mlir.xla_computation_to_mlir_module(xla_client.XlaComputation(hlo))
    device.client.compile(module, xla_client.CompileOptions())
