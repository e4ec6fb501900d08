"""The rigs that cases are handed, and the processes that run their checks."""

# The reason recorded for a check that only the TPU compiler can show, in a run that declared its absence. The
# harness gives it too, and importing it from messages.py would slow each command's start.
NO_COMPILER = "needs the TPU compiler, and this run has none (--no-compiler)"
