"""What a user's code may reach while it runs. in_env/rehearsal/protection.py enforces it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..base import TpucasesError
from ..in_env.process.messages import Refused
from ..in_env.rehearsal.messages import Protection, Unprotected
from ..processes import Child, import_timeout
from ..processes.variables import CPU_ONLY, base_variables
from .credentials import credential_files, withheld_variables, without_credentials

NO_NETWORK = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|URL fetch failure|Could(n't| not) resolve host"
    r"|Connection refused|NameResolutionError|[Cc]ouldn't connect to|Failed to establish a new connection"
    r"|OfflineModeIsEnabled|LocalEntryNotFoundError|Couldn't reach '"
)
_UNATTENDED = {
    "NO_GCE_CHECK": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "MPLBACKEND": "Agg",  # so that plt.show() returns
}


@dataclass(frozen=True)
class Access:
    network: bool = False
    credentials: bool = False
    unprotected: bool = False

    def __post_init__(self) -> None:
        if self.credentials and not self.network:
            raise TpucasesError("--credentials are of no use with no network. Add --network, or leave them out.")

    def leaves_traces(self, script: str | Path, python: Path) -> bool:
        """Whether a run may change something for good, here or on a server."""
        return self.network or (self.unprotected and not can_keep_writes_in(script, python))

    def hidden_files(self) -> list[str]:
        return credential_files() if self.network and not self.credentials else []

    def withheld_in(self, text: str) -> str:
        """A sentence to add, if the text names a variable that the code was not given."""
        withheld = [] if self.credentials else withheld_variables(self.network)
        names = ", ".join(name for name in withheld if re.search(rf"\b{re.escape(name)}\b", text))
        flags = "--credentials" if self.network else "--network --credentials"
        return names and f" Your shell's {names} was withheld, to protect your buckets: {flags} passes it on."

    def behind(self, error: str) -> str:
        """The same for an error, which may also come of having no network."""
        offline = NO_NETWORK.search(error) and not self.network
        return self.withheld_in(error) + (" It had no network: --network allows downloads." if offline else "")

    def variables(self) -> dict[str, str]:
        env = base_variables() if self.credentials else without_credentials(base_variables(), self.network)
        if not self.network:
            env["HF_HUB_OFFLINE"] = "1"  # its cache is then read at once, with no retries
        del env["KERAS_BACKEND"]  # the user's choice, never ours
        for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):  # they are about this machine, not the TPU's
            env.pop(name, None)
        backend = {name: value for name, value in os.environ.items() if name == "KERAS_BACKEND" and value}
        return {**env, **backend, **CPU_ONLY, **_UNATTENDED}


def can_keep_writes_in(script: str | Path, python: Path) -> bool:
    protection = Protection(os.path.abspath(script), network=False, protected=True, shared=[], hidden=[])
    with Child(python, "rehearsal.protection", Access().variables(), in_scratch=False) as trial:
        return not isinstance(trial.ask(protection, import_timeout()), Unprotected)


def raise_if_refused(message: object) -> None:
    if isinstance(message, Refused):
        raise TpucasesError(message.reason)
    if isinstance(message, Unprotected):
        raise TpucasesError(
            f"This host cannot protect your files and network from the script: {message.reason}. "
            "Nothing was run. Allow user namespaces, or copy the script's folder and add --unprotected: "
            "the script then really writes and deletes what it likes."
        )
