"""What differs between the frameworks: one module each."""

from .choice import FRAMEWORKS, cases_for, choose_framework
from .framework import Framework, require_chip, require_recent, require_recent_on
from .jax import JAX
from .tensorflow import TENSORFLOW

__all__ = [
    "FRAMEWORKS",
    "JAX",
    "TENSORFLOW",
    "Framework",
    "cases_for",
    "choose_framework",
    "require_chip",
    "require_recent",
    "require_recent_on",
]
