"""The TPUs of Colab and Kaggle as a TensorFlow script expects them, and how today's differ."""

import functools
import sys
from typing import Any, Dict, List

import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import v1_session
from ...messages import Warned
from ...patching import asked_by_user, replace
from ...session import Session
from ...stand_ins.platforms import FORMER_ADDRESS, warn_of_former

# For each platform: its own modules, its folders, the case's sign, and what its image has.
_IMAGES = (
    (
        ("kaggle_datasets", "kaggle_secrets"),
        r"(?<![\w./-])(/kaggle/|\.\./input\b)",
        "no-tpu-kernels",
        "Today's Kaggle TPU image has tensorflow-cpu, which finds no TPU.",
    ),
    (("google.colab",), r"(?<![\w./-])/content/", "not-installed", "Today's Colab TPU image has no TensorFlow."),
)


def provide_former_tpu(session: Session) -> None:
    """Colab's and Kaggle's former TPUs were other machines. Scripts print their address, or connect to it by hand."""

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


def warn_of_todays_images(session: Session) -> None:
    """The rehearsal gives TensorFlow a TPU, which the TensorFlow of Kaggle's and Colab's TPU images would not find.

    The warning waits for a resolver, since a script for JAX may use TensorFlow for its input alone.
    """

    @functools.lru_cache(maxsize=None)
    def warn_once() -> None:
        for modules, folders, sign, text in _IMAGES:
            there = any(name in sys.modules for name in modules) or session.mention_of("|".join([*modules, folders]))
            if there and not session.mention_of(r"\binstall\b.*\btensorflow[-_]tpu\b"):
                text += " The rehearsal acted as tensorflow-tpu, which the script does not install."
                session.tell(Warned(sign, text, session.place()))

    def resolve(real: Any, *arguments: Any, **options: Any) -> Any:
        warn_once()
        return real(*arguments, **options)

    replace(tf.distribute.cluster_resolver.TPUClusterResolver, "__init__", resolve)
