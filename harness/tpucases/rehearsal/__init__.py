"""`rehearse`: the harness's side. What runs beside the user's script is in in_env/rehearsal/."""
