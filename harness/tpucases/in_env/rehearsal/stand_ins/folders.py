"""The folders in which Kaggle and Colab let a notebook write, and those that `--map` serves."""

import contextlib
import os

from ..scratch_layer import in_scratch_layer
from ..session import Session

_FOLDERS = ("/kaggle/working", "/kaggle/temp", "/content")


def install(session: Session) -> None:
    request = session.request
    for prefix in filter(os.path.isabs, request.maps):  # which are in place before the script starts
        unchecked = "The files that the TPU's machine has there are not checked."
        session.stand_in(f"{request.maps[prefix]} in place of {prefix}", unchecked)
    for folder in _FOLDERS if request.stand_in else ():
        # Only if the script names it, since libraries look for these to learn where they run.
        place = session.mention_of(rf"(?<![\w./-]){folder}\b")
        if place and not os.path.exists(folder) and make_folder(folder):
            session.stand_in(f"the folder {folder}", "It starts empty.", place=place)


def make_folder(path: str) -> bool:
    """Never for real. Where it cannot be made, a script that needs it ends with an error that names it."""
    with contextlib.suppress(OSError):
        if in_scratch_layer():
            os.makedirs(path, exist_ok=True)
            return True
    return False
