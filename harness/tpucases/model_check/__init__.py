"""`check`: a user's model, in place of a script."""
