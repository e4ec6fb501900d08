"""TensorFlow: its releases, and its variables for each device."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..environments.compilers import COMPILER, TPU_KERNELS, build_compiler, general_compiler
from ..environments.recipes import DEFAULT_TENSORFLOW, tensorflow_recipe
from ..in_env.versions import TENSORFLOW_FOR_EXPORT, TENSORFLOW_FOR_VIRTUAL_TPU
from ..machine import Target
from ..processes.variables import CPU_ONLY
from .framework import Framework, Releases

# TensorFlow reads these when it first needs them. Any other may be read at import, and so needs a fresh interpreter.
_READ_AFTER_IMPORT = re.compile(r"(?i)(TF_)?GRPC_.*|TF_XLA_FLAGS|TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE")


def needs_fresh_interpreter(env: Mapping[str, str]) -> bool:
    return not all(_READ_AFTER_IMPORT.fullmatch(name) for name in env)


def device_variables(target: Target, libtpu: Path | None) -> dict[str, str]:
    if target.device in ("cpu", "virtual-tpu", "tpu-compiler"):
        return CPU_ONLY
    if target.device == "gpu":
        return {"TPU_LOAD_LIBRARY": "0", "TPU_SKIP_MDS_QUERY": "1", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    if target.tpu != "local":
        return CPU_ONLY  # the coordinator of a remote TPU
    if libtpu is None:
        return {}
    pjrt = {"NEXT_PLUGGABLE_DEVICE_USE_C_API": "true", "TF_PLUGGABLE_DEVICE_LIBRARY_PATH": str(libtpu)}
    return {name: os.environ.get(name, value) for name, value in pjrt.items()}


TENSORFLOW = Framework(
    name="tensorflow",
    releases=Releases("tensorflow", "tf", DEFAULT_TENSORFLOW, tensorflow_recipe, "2.15.1"),
    recorded_packages=("tf-keras", "tensorflow-addons", "tensorflow-tpu", "libtpu", "numpy", "protobuf"),
    device_variables=device_variables,
    needs_fresh_interpreter=needs_fresh_interpreter,
    in_a_script=r"^[^#\n]*\bTPUStrategy\b",
    probed=("tensorflow", "keras"),
    companions=("tensorflow-addons",),
    compiler_for=lambda _, install: general_compiler(install),
    distributions=("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-tpu", "tensorflow-macos"),
    oldest_for_virtual_tpu=TENSORFLOW_FOR_VIRTUAL_TPU,
    oldest_for_check=TENSORFLOW_FOR_EXPORT,
    rig="TensorFlowRig",
    rig_modules=("worker", "rig"),
    compiler_recipe=TPU_KERNELS,
    compiler_devices=("tpu-compiler", "virtual-tpu", "tpu"),
    first_with_chip=dict.fromkeys(("7x", "8i", "8t")),  # tensorflow-tpu ended before these
    lent={"newer_libtpu": lambda _: build_compiler(COMPILER).site_packages / "libtpu" / "libtpu.so"},
)
