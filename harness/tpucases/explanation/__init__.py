"""From an error to the cases that explain it. All that is known about a failure comes from its case file."""

from .explaining import explain, explain_stream
from .explanation import Explanation
from .result import Earlier, Guess, Link, Match, Seen

__all__ = ["Earlier", "Explanation", "Guess", "Link", "Match", "Seen", "explain", "explain_stream"]
