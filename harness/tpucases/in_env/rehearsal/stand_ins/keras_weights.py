"""`weights="imagenet"` and the like: the same network, which keeps the random weights that it was built with."""

import os
from typing import Any

from ..patching import bound, replace, replace_in_keras
from ..session import Session

_NO_FILE = "/the weights that were not downloaded.h5"


def install(session: Session) -> None:
    def get_file(real: Any, *arguments: Any, **options: Any) -> Any:
        given = bound(real, arguments, options).arguments
        name = os.path.basename(str(given["fname"] or given["origin"]))
        try:
            return real(*arguments, **options)
        except Exception:  # Keras gives a failed download no class of its own
            if not name.endswith((".h5", ".hdf5")):
                raise
        unchecked = f"Whether {name} can be had, and fits the network, is not checked."
        session.stand_in("random weights", unchecked, "weights")
        return _NO_FILE

    def load_weights(real: Any, model: Any, filepath: Any, *arguments: Any, **options: Any) -> Any:
        return None if filepath is _NO_FILE else real(model, filepath, *arguments, **options)

    def hook(keras: Any) -> None:
        replace_in_keras(keras, keras.utils.get_file, get_file)
        replace(keras.Model, "load_weights", load_weights)

    session.with_each_keras(hook)
