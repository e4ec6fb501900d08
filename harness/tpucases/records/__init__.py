"""The records of a run, and the pure judging of them."""

from ..in_env.rigs import NO_COMPILER
from .results import (
    EVIDENCE,
    FORMAT,
    GUARD,
    LEFT_OUT,
    MAX_FILE_BYTES,
    BrokenVerdict,
    Ending,
    Environment,
    FixedVerdict,
    Observation,
    Outcome,
    Result,
    Results,
    Value,
    Verdict,
    read_results,
    to_json,
)

__all__ = [
    "EVIDENCE",
    "FORMAT",
    "GUARD",
    "LEFT_OUT",
    "MAX_FILE_BYTES",
    "NO_COMPILER",
    "BrokenVerdict",
    "Ending",
    "Environment",
    "FixedVerdict",
    "Observation",
    "Outcome",
    "Result",
    "Results",
    "Value",
    "Verdict",
    "read_results",
    "to_json",
]
