"""Answer the harness's requests about one model file."""

import functools
import os
from typing import Any, Dict

from ...process.channel import Channel
from ...process.collector import collector_spared
from ..serving import serve
from .backend import OtherBackendError, require_tensorflow_backend

_CORES = 8


def main(channel: Channel, options: Dict[str, Any]) -> None:
    if os.environ.get("KERAS_BACKEND", "tensorflow") == "tensorflow":
        with collector_spared():
            import tensorflow  # noqa: F401 - a broken environment shows before the first request
    programs = functools.lru_cache(maxsize=None)(lambda: _programs(options))

    def answer(**request: Any) -> Dict[str, Any]:
        try:
            require_tensorflow_backend()
            if "replicas" not in request:
                return dict(programs().export(**request))
            from .replicas import train_on_replicas

            return train_on_replicas(options, **request)
        except OtherBackendError as error:
            return {"unknown": str(error)}

    serve(channel, answer)


def _programs(options: Dict[str, Any]) -> Any:
    import tensorflow as tf

    from ...virtual_tpu.tensorflow import unfit
    from .loading import is_keras, load
    from .programs import Programs

    if unfit():  # too old for the virtual TPU's strategy, so the steps are one core's
        return Programs(load(options, tf.distribute.get_strategy), options)
    from ...virtual_tpu.tensorflow.private_names import require

    require()
    from ...virtual_tpu.tensorflow import system

    system.install(_CORES)
    model = load(options, lambda: tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver()))
    strategy = model.distribute_strategy if is_keras(model) else None
    return Programs(model, options, strategy if type(strategy).__name__.startswith("TPUStrategy") else None)
