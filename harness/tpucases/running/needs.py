"""Whether an environment has what a case declares that it needs."""

import dataclasses
from collections.abc import Mapping

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..catalog.case import HARDWARE_NEEDS, Case
from ..frameworks import FRAMEWORKS
from ..machine import DEFAULT_CORES
from ..records import NO_COMPILER, Environment

_OF_A_TPU = ("tpu", "any-tpu", "virtual-tpu", "tpu-compiler")


def unmet_need(case: Case, environment: Environment, installed: Mapping[str, str], compiler: bool = True) -> str | None:
    """The reason to skip the case, if there is one. `compiler` is False where its absence is declared."""
    if "or-gpu" in case.needs and environment.device == "gpu":
        case = dataclasses.replace(case, needs=tuple(need for need in case.needs if need not in _OF_A_TPU))
    if takes_cpu_devices(case, environment, installed):
        environment, installed = _on_cpu_devices(environment, installed)
    reason = _unmet_on_device(case, environment, installed)
    # On the CPU a case keeps its usual reason, so that one baseline serves with the declaration and without it.
    if not compiler and case.uses_libtpu and (reason is None or environment.device == "virtual-tpu"):
        return NO_COMPILER
    return reason


def takes_cpu_devices(case: Case, environment: Environment, installed: Mapping[str, str]) -> bool:
    """Whether the case needs only several devices, of any kind, and the chosen ones will not do."""
    needs = [need for need in case.needs if need.startswith("cores>")]
    if not needs or "cores" not in installed or environment.device == "tpu-compiler":
        return False
    # Such cases are sized for a TPU's number of cores, which is a power of two. A host may have three GPUs.
    will_do = int(installed["cores"]).bit_count() == 1 and not any(_unmet(one, environment, installed) for one in needs)
    return not will_do and not _unmet_on_device(case, *_on_cpu_devices(environment, installed))


def _on_cpu_devices(environment: Environment, installed: Mapping[str, str]) -> tuple[Environment, Mapping[str, str]]:
    return msgspec.structs.replace(environment, device="cpu"), {**installed, "cores": str(DEFAULT_CORES)}


def _unmet_on_device(case: Case, environment: Environment, installed: Mapping[str, str]) -> str | None:
    if environment.device == "tpu-compiler" and not case.with_compiler:
        return "needs execution, and --device=tpu-compiler only compiles"
    if "tpu-compiler" in case.needs and environment.device != "tpu-compiler" and _only_for_compiler(case):
        return "needs --device=tpu-compiler"
    return next(filter(None, (_unmet(need, environment, installed) for need in case.needs)), None)


def _only_for_compiler(case: Case) -> bool:
    """There JAX raises the compiler's errors, where on a TPU TensorFlow does, and the environment is a special one."""
    from_jax = {name.rpartition(".")[2] for name in case.symptom.raises} == {"XlaRuntimeError"}
    return case.framework == "tensorflow" and (from_jax or "newer_libtpu" in case.rig_calls)


def _unmet(need: str, environment: Environment, installed: Mapping[str, str]) -> str | None:
    if need == "tpu-compiler":
        devices = FRAMEWORKS[environment.framework].compiler_devices
        return None if environment.device in devices else f"needs --device={devices[0]}"
    if need == "any-tpu":
        return None if "tpu" in environment.device else "needs --device=virtual-tpu or --device=tpu"
    if need in HARDWARE_NEEDS:
        return None if environment.device == need else f"needs --device={need}"
    if need in ("network", "libtpu-lock", "or-gpu"):
        return None
    if need == "linux":
        return None if environment.platform.startswith("linux") else "needs Linux"
    if need == "keras2":
        present = "tf-keras" in installed or (environment.keras or "").startswith("2.")
        return None if present else "needs Keras 2: pip install tf-keras"
    requirement = Requirement(need)
    version = installed.get(canonicalize_name(requirement.name))
    if version is None:
        return f"needs {need}, which is not installed"
    return None if requirement.specifier.contains(version, prereleases=True) else f"needs {need}, not {version}"
