"""Run a user's script, whatever its framework. Each framework's folder here has `install(session)`."""
