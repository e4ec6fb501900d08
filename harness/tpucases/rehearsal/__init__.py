"""A user's own work on the virtual TPU."""

from .display import Rehearsal
from .findings import Finding
from .memory import Memory
from .rehearsing import rehearse

__all__ = ["Finding", "Memory", "Rehearsal", "rehearse"]
