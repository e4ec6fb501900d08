"""Reproducible TensorFlow TPU failures, each with a proven fix."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from ._moved import MovedModules

if TYPE_CHECKING:
    from .base.errors import TpucasesError
    from .diagnosis import explain
    from .names.scanning import scan
    from .rehearsal import check, rehearse

__all__ = ["TpucasesError", "check", "explain", "rehearse", "scan"]
__version__ = "0.1.0"

sys.meta_path.insert(0, MovedModules())  # first, or an old folder that still holds a __pycache__ would be found

# Imported on first use, so that each command pays only for its own feature.
_HOMES = {
    "explain": ".diagnosis",
    "check": ".rehearsal",
    "rehearse": ".rehearsal",
    "scan": ".names.scanning",
    "TpucasesError": ".base.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
