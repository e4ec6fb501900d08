"""Select checks, run them, judge them, and hold them to a baseline."""

from .plan import python_for
from .runner import Runner
from .suite import gather, run_cases

__all__ = ["Runner", "gather", "python_for", "run_cases"]
