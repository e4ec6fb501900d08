"""JAX's private names without which the virtual TPU cannot judge a program."""

NEEDED = {
    "jax._src.compiler": "compile_or_get_cached",
    "jax._src.core": "jaxprs_in_params",
    "jax._src.distributed": "global_state.initialize",
    "jax._src.interpreters.mlir": "lower_jaxpr_to_module register_lowering _lowerings _platform_specific_lowerings",
    "jax._src.interpreters.pxla": "ExecuteReplicated MeshExecutable.memory_analysis",
    "jax._src.lib": "xla_client.Client xla_client.CompileOptions xla_client.Device xla_client.make_cpu_client",
    "jax._src.stages": "Executable",
    "jax._src.xla_bridge": "register_backend_factory",
}
