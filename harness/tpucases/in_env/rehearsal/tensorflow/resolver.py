"""Warn of a resolver that a real TensorFlow would refuse, for lack of a name. The virtual TPU's takes any."""

import os
from typing import Any

import tensorflow as tf

from ..messages import Warned
from ..patching import replace
from ..session import Session

_NAMING = {"TPU_NAME", "KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS"}
_NO_NAME = (
    "No TPU is named here, and TPU_NAME is not set. Unless the TPU's machine sets it, this raises a ValueError there, "
    "and a script that catches that goes on without the TPU."
)


def watch_resolvers(session: Session) -> None:
    """`connect`, and a `TPUStrategy` or an `initialize_tpu_system` that is given no resolver, all make one."""

    def construct(real: Any, resolver: Any, tpu: Any = None, *arguments: Any, **options: Any) -> None:
        named = any(tpu) if isinstance(tpu, list) else tpu
        # The names are listed, because a look-up would find the TPU_NAME that a stand-in makes up.
        if not (named or _NAMING.intersection(os.environ) or os.environ.get("TPU_CONFIG")):
            session.tell_once(Warned("no-tpu-named", _NO_NAME, session.place()))
        real(resolver, tpu, *arguments, **options)

    replace(tf.distribute.cluster_resolver.TPUClusterResolver, "__init__", construct)
