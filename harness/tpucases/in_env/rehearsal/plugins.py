"""Keep TensorFlow from loading the TPU's library, whose place the virtual TPU takes."""

import contextlib
import os
from typing import Iterator

# Google's recipe for a TPU VM sets it to libtpu's path, and TensorFlow loads that file as it is imported.
_LIBRARY = "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"


@contextlib.contextmanager
def plugin_hidden() -> Iterator[None]:
    """Around an import. The script finds its variable again afterwards."""
    path = os.environ.pop(_LIBRARY, None)
    try:
        yield
    finally:
        if path is not None:
            os.environ[_LIBRARY] = path
