"""The one way to start, talk to, time and end a child."""

from .child import Child, SilenceError, Supervisor, broken_environment, import_timeout

__all__ = ["Child", "SilenceError", "Supervisor", "broken_environment", "import_timeout"]
