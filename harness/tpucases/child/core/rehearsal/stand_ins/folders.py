"""The folders in which Kaggle and Colab let a notebook write, and those that `--map` serves."""

import contextlib
import os
import pathlib
import re

from ..messages import Place
from ..session import Session
from ..shelter import in_scratch_layer

_FOLDERS = ("/kaggle/working", "/kaggle/temp", "/content")


def install(session: Session) -> None:
    request = session.request
    for prefix in filter(os.path.isabs, request.maps):  # which are in place before the script starts
        unchecked = "The files that the TPU's machine has there are not checked."
        session.stand_in(f"{request.maps[prefix]} in place of {prefix}", unchecked)
    if request.stand_in:
        _make_named_folders(session)


def _make_named_folders(session: Session) -> None:
    """Only those that the script names, since libraries look for them to learn where they run."""
    request = session.request
    parts = [cell.source for cell in request.cells or ()] or [pathlib.Path(request.path).read_text("utf-8", "replace")]
    for folder in _FOLDERS:
        for number, text in enumerate(parts):
            named = re.search(rf"(?m)^[^#\n]*(?<![\w./-]){folder}\b", text)
            if named and not os.path.exists(folder) and make_folder(folder):
                cell = request.cells[number].number if request.cells else None
                place = Place(request.path, text.count("\n", 0, named.start()) + 1, cell)
                session.stand_in(f"the folder {folder}", "It starts empty.", place=place)


def make_folder(path: str) -> bool:
    """Never for real. Where it cannot be made, a script that needs it ends with an error that names it."""
    with contextlib.suppress(OSError):
        if in_scratch_layer():
            os.makedirs(path, exist_ok=True)
            return True
    return False
