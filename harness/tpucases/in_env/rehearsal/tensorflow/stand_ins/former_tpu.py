"""Colab's and Kaggle's former TPUs were other machines. Scripts print their address, or connect to it by hand."""

from typing import Any, Dict, List

import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import v1_session
from ...patching import asked_by_user, replace
from ...session import Session
from ...stand_ins.variables import FORMER_ADDRESS, warn_of_former


def install(session: Session) -> None:
    def connect(real: Any, remote_host: Any = None, *arguments: Any, **options: Any) -> Any:
        return None if FORMER_ADDRESS in str(remote_host) else real(remote_host, *arguments, **options)

    def start(real: Any, made: Any, target: Any = "", *arguments: Any, **options: Any) -> None:
        real(made, "" if FORMER_ADDRESS in str(target) else target, *arguments, **options)

    class Jobs(Dict[str, Any]):
        def __missing__(self, name: str) -> List[str]:
            if name != "worker":
                raise KeyError(name)
            session.stand_in("the TPU's worker", f"It was given as {FORMER_ADDRESS}, which was made up.")
            warn_of_former(session, "'worker' in the resolver's `cluster_spec()`")
            return [FORMER_ADDRESS]

    def as_dict(real: Any, spec: Any) -> Any:
        return Jobs() if not spec and asked_by_user() else real(spec)

    replace(tf.train.ClusterSpec, "as_dict", as_dict)
    replace(tf.config, "experimental_connect_to_host", connect)
    replace(v1_session.BaseSession, "__init__", start)
