"""The cores under their names on a TPU. TensorFlow itself goes on seeing those of the logical CPUs."""

import itertools
from typing import Any, List

import tensorflow as tf

from ...virtual_tpu.tensorflow.private_names import PUBLIC_MODULES
from ..patching import asked_by_user, replace_everywhere


def name_the_cores() -> None:
    def listed(real: Any, *arguments: Any, **options: Any) -> List[Any]:
        found, numbers = list(real(*arguments, **options)), itertools.count()
        if not asked_by_user():
            return found
        return [one._replace(name=f"/device:TPU:{next(numbers)}") if one.device_type == "TPU" else one for one in found]

    real = tf.config.list_logical_devices
    replace_everywhere((PUBLIC_MODULES, real.__module__), [(real, listed)])
