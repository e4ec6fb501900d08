"""The variables by which Colab and Kaggle announce a TPU. Only the script's own code sees them."""

import os
import sys
from typing import Any, Set

from ..messages import Warned
from ..patching import asked_by_user
from ..session import Session

# On this machine, and at a port that a rehearsal refuses.
FORMER_ADDRESS = "127.0.0.1:8470"
_FORMER = {
    "COLAB_TPU_ADDR": FORMER_ADDRESS,
    "TPU_NAME": f"grpc://{FORMER_ADDRESS}",
    "XRT_TPU_CONFIG": f"tpu_worker;0;{FORMER_ADDRESS}",
}
_TODAY = {
    "ISTPUVM": "1",
    "TPU_PROCESS_ADDRESSES": "local",
    "CLOUD_TPU_TASK_ID": "0",
    "TPU_WORKER_ID": "0",
    "TPU_WORKER_HOSTNAMES": "localhost",
}


def warn_of_former(session: Session, what: str) -> None:
    text = f"Today's Colab and Kaggle have no {what}. The rehearsal made one up, so that the script could go on."
    session.tell_once(Warned("former-platform", text, session.place()))


def install(session: Session) -> None:
    request = session.request
    removed: Set[str] = set()
    size = request.slice.cores * (2 if request.chip in ("v4", "v5p") else 1)
    kind = request.slice.topology.partition(":")[0].replace("v5e", "v5litepod")
    values = {**_FORMER, **_TODAY, "TPU_ACCELERATOR_TYPE": f"{kind}-{size}"}
    real: Any = type(os.environ)

    def gives(name: str) -> bool:
        return name in values and name not in removed and asked_by_user()

    def is_for_jax() -> bool:
        """JAX needs none of the former ones, so a script that finds one takes a path that is gone."""
        return request.framework == "jax" or ("jax" in sys.modules and request.framework != "tensorflow")

    class Environment(real):  # type: ignore[misc]
        def __getitem__(self, name: str) -> str:
            if name not in values or self._has(name) or not gives(name):
                return str(super().__getitem__(name))
            session.stand_in(f"the variable {name}", f"It was given as {values[name]}, which was made up.")
            if name in _FORMER:
                warn_of_former(session, name)
            return values[name]

        def get(self, name: str, default: Any = None) -> Any:
            can_do_without = name in _FORMER and not self._has(name) and (default or is_for_jax())
            return default if can_do_without else super().get(name, default)

        def __contains__(self, name: Any) -> bool:
            return self.get(name) is not None

        def setdefault(self, name: str, value: str) -> str:
            if not self._has(name):
                self[name] = value
            return self[name]

        def __delitem__(self, name: str) -> None:
            if self._has(name) or not gives(name):
                super().__delitem__(name)
            removed.add(name)

        def _has(self, name: str) -> bool:
            return self.encodekey(name) in self._data

    os.environ.__class__ = Environment
