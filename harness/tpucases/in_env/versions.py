"""How old a framework may be. The harness asks before it builds anything, and a child asks what it has imported."""

import re
from typing import NamedTuple, Tuple


def release(version: str) -> Tuple[int, ...]:
    """Its major and minor numbers."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


class Oldest(NamedTuple):
    """The first release that can do a job."""

    job: str
    title: str  # the framework's
    version: str
    flag: str  # the option that chooses another

    def refusal(self, found: str) -> str:
        """Empty if that release will do."""
        return self.unmet_by(found) if release(found) < release(self.version) else ""

    def unmet_by(self, found: str) -> str:
        needs = f"{self.job} needs {self.title} {self.version} or later"
        return f"{needs}, and this is {found}. Choose one with {self.flag}."


TENSORFLOW_FOR_VIRTUAL_TPU = Oldest("The virtual TPU", "TensorFlow", "2.15", "--tf")
TENSORFLOW_FOR_EXPORT = Oldest("Exporting a step", "TensorFlow", "2.6", "--tf")


JAX_FOR_VIRTUAL_TPU = Oldest("The virtual TPU", "JAX", "0.5", "--jax")
