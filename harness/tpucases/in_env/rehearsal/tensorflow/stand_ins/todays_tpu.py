"""The rehearsal gives TensorFlow a TPU, which the TensorFlow of Kaggle's and Colab's TPU images would not find."""

import functools
import sys
from typing import Any

import tensorflow as tf

from ...messages import Warned
from ...patching import replace
from ...session import Session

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


def install(session: Session) -> None:
    """The warning waits for a resolver, since a script for JAX may use TensorFlow for its input alone."""

    @functools.lru_cache(maxsize=None)
    def warn_once() -> None:
        for modules, folders, sign, text in _IMAGES:
            there = any(name in sys.modules for name in modules) or session.mention_of("|".join([*modules, folders]))
            if there and not session.mention_of(r"\binstall\b.*\btensorflow[-_]tpu\b"):
                text += " The rehearsal stood in for tensorflow-tpu, which the script does not install."
                session.tell(Warned(sign, text, session.place()))

    def resolve(real: Any, *arguments: Any, **options: Any) -> Any:
        warn_once()
        return real(*arguments, **options)

    replace(tf.distribute.cluster_resolver.TPUClusterResolver, "__init__", resolve)
