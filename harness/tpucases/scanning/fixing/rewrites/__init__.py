"""One module for each rewrite, or condition of one, that the table of advice cannot spell out.

Its `edits` takes a calls.Call, and gives further edits or raises UnsafeError.
"""
