"""Run a user's script, whatever its framework. Each framework adds a `rehearsal` module with `install(session)`."""
