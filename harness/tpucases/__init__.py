"""Reproducible TensorFlow TPU failures, each with a proven fix."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base.errors import TpucasesError
    from .explanation import explain
    from .model_check.checking import check
    from .rehearsal.rehearsing import rehearse
    from .scanning.scan import scan

__all__ = ["TpucasesError", "check", "explain", "rehearse", "scan"]
__version__ = "0.1.0"

# Imported on first use, so that each command pays only for its own feature.
_HOMES = {
    "explain": ".explanation",
    "check": ".model_check.checking",
    "rehearse": ".rehearsal.rehearsing",
    "scan": ".scanning.scan",
    "TpucasesError": ".base.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
