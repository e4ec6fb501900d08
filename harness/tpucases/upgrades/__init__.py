"""What changes from one release to another."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bisection import Bisection
    from .releases import bisect_releases
    from .versions import run_columns

__all__ = ["Bisection", "bisect_releases", "run_columns"]

# Imported on first use: `compare` needs none of them, and they would triple the time that it takes.
_HOMES = {"Bisection": "bisection", "bisect_releases": "releases", "run_columns": "columns"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
