"""The cores under their names on a TPU. TensorFlow itself goes on seeing those of the logical CPUs."""

import functools
import itertools
import sys
from typing import Any, List

import tensorflow as tf

from ...process.messages import Note
from ...virtual_tpu.tensorflow.private_names import PUBLIC_MODULES, context, ops, resource_variable_ops
from ...virtual_tpu.tensorflow.system import core
from ..patching import asked_by_user, replace, replace_everywhere
from ..session import Session
from ..user_files import is_users

_BY_HAND = "What is placed on a core with `tf.device`, outside `strategy.run`, ran on the CPU and was not judged."


def name_the_cores() -> None:
    def listed(real: Any, *arguments: Any, **options: Any) -> List[Any]:
        found, numbers = list(real(*arguments, **options)), itertools.count()
        if not asked_by_user():
            return found
        return [one._replace(name=f"/device:TPU:{next(numbers)}") if one.device_type == "TPU" else one for one in found]

    real = tf.config.list_logical_devices
    replace_everywhere((PUBLIC_MODULES, real.__module__), [(real, listed)])


def place_on_the_cores(session: Session) -> None:
    """Make `tf.device` take each name of a core. One past the last core stays unknown to TensorFlow."""
    cores = session.request.slice.cores

    def device(real: Any, owner: Any, given: Any) -> Any:
        name = given.to_string() if isinstance(given, tf.DeviceSpec) else getattr(given, "name", given)
        spec = tf.DeviceSpec.from_string(name) if isinstance(name, str) and "TPU" in name.upper() else None
        if spec is None or spec.device_type != "TPU" or (spec.device_index or 0) >= cores:
            return real(owner, given)
        if _script_is_placing():
            session.tell_once(Note(_BY_HAND))
            _report_cores_by_name(cores)
        cpu = tf.DeviceSpec.from_string(core(spec.device_index or 0))
        return real(owner, spec.replace(device_type="CPU", device_index=cpu.device_index).to_string())

    replace(context.Context, "device", device)
    replace(tf.Graph, "device", device)


def _script_is_placing() -> bool:
    """A TPUStrategy with a device assignment uses these names too."""
    frame: Any = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        if ".distribute." in frame.f_globals.get("__name__", ""):
            return False
        frame = frame.f_back
    return True


@functools.lru_cache(maxsize=None)
def _report_cores_by_name(cores: int) -> None:
    """A script that places a value may check where it lies. No other pays for this slower `device`."""
    names = {core(index): f"{core(index).rpartition('/')[0]}/device:TPU:{index}" for index in range(cores)}

    def device(real: Any, value: Any) -> Any:
        name = real.__get__(value)
        return names.get(name, name) if is_users(sys._getframe(1).f_code.co_filename) else name

    for kind in (ops.EagerTensor, resource_variable_ops.BaseResourceVariable):
        kind.device = property(functools.partial(device, kind.device))
