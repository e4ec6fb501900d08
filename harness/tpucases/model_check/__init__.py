"""`check`: a rehearsal of a generated script, which loads the user's model and launches its steps."""
