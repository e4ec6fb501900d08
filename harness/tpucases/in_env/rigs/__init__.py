"""The rigs that cases are handed, and the processes that run their checks."""
