"""One module for each rewrite that the table of advice cannot spell out. Its `edits` takes a calls.Call."""
