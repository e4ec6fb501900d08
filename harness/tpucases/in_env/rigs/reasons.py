"""Reasons for a skip that both ends give. They are apart from messages.py, which would slow each command's start."""

# The reason recorded for a check that only the TPU compiler can show, in a run that declared its absence.
NO_COMPILER = "needs the TPU compiler, and this run has none (--no-compiler)"
