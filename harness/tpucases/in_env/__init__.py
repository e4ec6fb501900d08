"""Code that runs in the environment under test: Python 3.7+, with the standard library, NumPy and a framework."""
