"""The results of a run: their records and files, the verdicts, the baselines, and what changed between two runs."""

from ..in_env.rigs import NO_COMPILER
from .results import EVIDENCE, GUARD, LEFT_OUT, Environment, Result, Results, read_results, to_json

__all__ = [
    "EVIDENCE",
    "GUARD",
    "LEFT_OUT",
    "NO_COMPILER",
    "Environment",
    "Result",
    "Results",
    "read_results",
    "to_json",
]
