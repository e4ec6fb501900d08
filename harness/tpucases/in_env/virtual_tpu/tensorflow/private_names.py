"""TensorFlow's private names without which the virtual TPU cannot judge a step."""

NEEDED = {
    "tensorflow.python.client.pywrap_tf_session": "TF_GraphToFunction_wrapper TF_FunctionToFunctionDef",
    "tensorflow.python.distribute.tpu_strategy": "TPUExtended",
    "tensorflow.python.distribute.tpu_util": "enclosing_tpu_context",
    "tensorflow.python.eager.context": "Context.ensure_initialized Context.get_compiler_ir Context.add_function_def",
    "tensorflow.python.eager.execute": "execute quick_execute",
    "tensorflow.python.eager.polymorphic_function.concrete_function": "ConcreteFunction._call_flat",
    "tensorflow.python.framework.auto_control_deps": "AutomaticControlDependencies register_acd_resource_resolver",
    "tensorflow.python.framework.kernels": "get_registered_kernels_for_op",
    "tensorflow.python.framework.ops": "pack_eager_tensors Graph._create_op_internal Graph._add_function_recursive",
    "tensorflow.python.ops.script_ops": "_internal_py_func",
    "tensorflow.python.tpu.tpu": "split_compile_and_replicate initialize_system _tpu_system_device_name",
}
