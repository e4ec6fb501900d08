"""What every other package uses: errors, files, the terminal, and masking secrets."""

from .errors import BrokenEnvironmentError, TpucasesError
from .files import write_atomically
from .terminal import notice, printable

__all__ = ["BrokenEnvironmentError", "TpucasesError", "notice", "printable", "write_atomically"]
