"""Copy the TPU's op registry out of tensorflow-tpu, for the virtual TPU to judge ops by. `--check` only compares."""

import json
import os
import subprocess
import sys
from typing import Any

from tpucases.base.files import PACKAGE, write_atomically
from tpucases.environments.compilers import TPU_KERNELS, build_compiler

TABLE = PACKAGE / "in_env/virtual_tpu/tensorflow" / "tpu_kernels.json"

_READ_REGISTRY = """
import json, tensorflow as tf
from tensorflow.python.framework import kernels

# The kernels are registered by the first compilation.
tf.function(lambda x: x, jit_compile=True).experimental_get_compiler_ir(tf.TensorSpec([]))(platform_name="TPU")
found = [
    [kernel.op, {one.name: sorted(tf.as_dtype(kind).name for kind in one.allowed_values.list.type)
                 for one in kernel.constraint}]
    for kernel in kernels.get_all_registered_kernels().kernel if kernel.device_type == "XLA_TPU_JIT"
]
print(json.dumps([tf.__version__, found]))
"""


def table(version: str, found: list[tuple[str, dict[str, list[str]]]]) -> str:
    """One op a line. Each kernel maps an attribute to an entry of `types`, since most of them allow the same ones."""
    types = sorted({tuple(allowed) for _, kernel in found for allowed in kernel.values()})
    kernels: dict[str, list[Any]] = {}
    for op, kernel in sorted(found, key=lambda pair: json.dumps(pair, sort_keys=True)):
        kernels.setdefault(op, []).append({name: types.index(tuple(kernel[name])) for name in sorted(kernel)})
    type_lines = ",\n".join(f"  {json.dumps(one)}" for one in types)
    kernel_lines = ",\n".join(f'  "{op}": {json.dumps(each)}' for op, each in kernels.items())
    return f'{{"tensorflow-tpu": "{version}",\n "types": [\n{type_lines}],\n "kernels": {{\n{kernel_lines}}}}}\n'


def main() -> None:
    env = {**os.environ, "TPU_LOAD_LIBRARY": "0", "TPU_SKIP_MDS_QUERY": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [str(build_compiler(TPU_KERNELS).python), "-c", _READ_REGISTRY]
    text = table(*json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout))
    if "--check" not in sys.argv:
        write_atomically({TABLE: text})
    elif text != TABLE.read_text():
        sys.exit(f"{TABLE.name} is not tensorflow-tpu's registry. Run scripts/tpu_kernels.py.")


if __name__ == "__main__":
    main()
