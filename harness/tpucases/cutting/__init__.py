"""Cut a piece out of a Python file. It imports nothing of the harness, so any Python from 3.10 on can run it."""
