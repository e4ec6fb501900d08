"""Keras 3 runs on several backends, and `check` never changes the user's choice."""

import os
import sys


class OtherBackendError(Exception):
    pass


def require_tensorflow_backend() -> None:
    """A file may set the variable after this process has imported Keras, where it comes too late to have an effect."""
    in_use = sys.modules["keras"].backend.backend() if "keras" in sys.modules else "tensorflow"
    other = {os.environ.get("KERAS_BACKEND") or in_use, in_use} - {"tensorflow"}
    if other:
        raise OtherBackendError(
            f"The model is for Keras's {other.pop()} backend, and this check is of TensorFlow's. "
            "For JAX, check a .keras file or a factory with --jax VERSION, or use `tpucases rehearse`."
        )
