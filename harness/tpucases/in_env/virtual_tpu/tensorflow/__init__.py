"""TensorFlow's virtual TPU."""

import tensorflow as tf

from ...versions import TENSORFLOW_FOR_VIRTUAL_TPU


def unfit() -> str:
    """Why this TensorFlow cannot drive it, if it cannot. Import `launch` only if it can."""
    return TENSORFLOW_FOR_VIRTUAL_TPU.refusal(tf.__version__)
