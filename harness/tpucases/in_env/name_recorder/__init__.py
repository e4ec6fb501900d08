"""Record the names that this environment's frameworks have."""
