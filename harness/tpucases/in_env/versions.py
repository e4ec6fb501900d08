"""Version numbers, and the oldest release for each job. The harness reads this too, so it imports no framework."""

import re
from typing import NamedTuple, Tuple


def release(version: str, numbers: int = 2) -> Tuple[int, ...]:
    """Its first numbers, by default the major and the minor. Unlike `packaging`, this takes any text."""
    return tuple(map(int, re.findall(r"\d+", version)[:numbers]))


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
