"""A script that connects to the made-up `COLAB_TPU_ADDR` with no resolver would wait for an answer for ever."""

from typing import Any

import tensorflow as tf
from tensorflow.python.client.session import BaseSession

from ....core.rehearsal.session import Session
from ....core.rehearsal.stand_ins.patching import replace
from ....core.rehearsal.stand_ins.variables import FORMER_ADDRESS


def install(session: Session) -> None:
    def connect(real: Any, remote_host: Any = None, *arguments: Any, **options: Any) -> Any:
        return None if FORMER_ADDRESS in str(remote_host) else real(remote_host, *arguments, **options)

    def start(real: Any, made: Any, target: Any = "", *arguments: Any, **options: Any) -> None:
        real(made, "" if FORMER_ADDRESS in str(target) else target, *arguments, **options)

    replace(tf.config, "experimental_connect_to_host", connect)
    replace(BaseSession, "__init__", start)
