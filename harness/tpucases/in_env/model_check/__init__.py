"""What the script that `check` generates does in its rehearsal: load a model, and launch its steps."""
