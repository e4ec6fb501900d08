"""Inspect an environment offline, and name what would stop a TPU job there."""

from .facts import Facts, gather
from .problems import Problem, as_text, find_problems

__all__ = ["Facts", "Problem", "as_text", "find_problems", "gather"]
