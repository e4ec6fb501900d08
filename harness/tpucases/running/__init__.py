"""Choose the cases to run and where, run their checks, and hold the verdicts to a baseline."""
