"""A case as the harness knows it: everything that can be read from its file without running it."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Check = Literal["broken", "fixed"]
CHECKS: tuple[Check, Check] = ("broken", "fixed")

# By the name that `FRAMEWORK`, `--framework` and results give it, each framework's name in prose.
FRAMEWORK_TITLES = {"tensorflow": "TensorFlow", "jax": "JAX"}
ANY_FRAMEWORK = "any"  # for a documented-only failure of the TPU's own runtime

# Where a job can die. `trace` covers the Python that builds and traces the model.
Stage = Literal["provision", "install", "start", "trace", "compile", "run", "input", "save"]

SymptomKind = Literal["exception", "hang", "crash", "warning", "memory", "wrong-value"]

# What tpucases can find out by itself, with no message to match. A case claims these in `SIGNS`.
Sign = Literal[
    "not-installed", "no-tpu-kernels", "tpu-build-with-no-chip", "wrong-libtpu", "chip-held", "no-keras2",
    "broken-addons", "type-with-no-kernel", "compiler-aborted", "step-too-large", "much-padding", "fit-scales-wrongly",
    "own-step-scales-wrongly", "metrics-overflow", "recompiles", "python-in-pipeline", "large-shuffle", "out-of-step",
    "data-runs-out", "short-last-batch-fails",
    "fell-back", "first-batch-does-not-fit", "later-batch-does-not-fit", "trains-on-the-host", "former-platform",
    "rounding-matters",
    "index-past-table", "memory-never-set", "layout-unmatched", "state-not-sharded", "blocks-too-large",
    # The hosts of a slice part, or hold what they should not.
    "host-never-starts", "barrier-missed", "launched-by-some", "saved-by-some", "programs-differ", "data-ends-unevenly",
    "replicas-differ", "same-rows", "local-checkpoint",
    # A job is killed, and started again.
    "torn-save", "starts-from-nothing", "state-lost", "data-starts-again", "older-save-read", "save-not-awaited",
    "worker-lost",
    # A script uses a name that its release lacks.
    "tf1-name", "estimator-name", "tpu-name", "keras2-name", "legacy-optimizer-name", "lr-keyword", "jax-name",
    "colab-tpu-name", "dropped-class", "jnp-keyword",
    "one-metric", "lr-attribute", "backend-on-keras-tensor", "op-on-keras-tensor",
    # Made-up data can provoke this case: by its values, the count of its records, or a guessed shape or type.
    "may-follow-values", "may-follow-count", "may-follow-shape", "may-follow-types",
    # How a script finds the TPU and starts it.
    "no-tpu-named", "not-initialised", "initialised-again",
]  # fmt: skip

# The paragraphs of a case's docstring, in the order in which they are shown.
SECTIONS = ("Cause", "Fix", "Held up", "Did not hold", "Unconfirmed", "Tell apart", "Tried")
# `explain` shows these in place of the plain paragraph: for another framework's log, or for a word in the message.
SPECIAL_SECTION = r"(?:Cause|Fix) (?:in (?:TensorFlow|JAX|PyTorch/XLA)|for \w+(?:, \w+)*)"

HARDWARE_NEEDS = ("tpu", "gpu", "virtual-tpu", "tpu-compiler")
# Any other need is a requirement, such as "keras>=3".
NAMED_NEEDS = (*HARDWARE_NEEDS, "any-tpu", "or-gpu", "keras2", "linux", "network", "libtpu-lock")

# A wording may open with these regular-expression comments. docs/writing-a-case.md says what each means.
WORDING_MARKS = ("common", "consequence", "hint", "fallback", "guess", "images", "batches", "fewer")

# The rig's methods that put work on the chosen device. A case that calls none of them runs on the CPU.
DEVICE_CALLS = frozenset({"strategy", "run", "compile", "mesh", "devices", "newer_libtpu"})


@dataclass(frozen=True)
class Symptom:
    """What `broken` must show to count as reproduced."""

    kind: SymptomKind = "exception"
    raises: tuple[str, ...] = ()
    match: str = ""
    signal: str = ""
    memory_limit_mb: float = 0


@dataclass(frozen=True)
class Case:
    id: str
    family: str
    path: Path
    title: str
    sections: dict[str, str]
    sources: tuple[str, ...]
    symptom: Symptom
    timeout: float
    needs: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    wordings: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    documented_only: bool = False
    with_compiler: bool = False  # whether it runs under --device=tpu-compiler
    rig_calls: frozenset[str] = frozenset()
    source: str = ""
    code: dict[Check, str] = field(default_factory=dict)
    framework: str = "tensorflow"
    signs: tuple[Sign, ...] = ()
    affects: tuple[str, ...] = ()
    rig_names: frozenset[str] = frozenset({"rig"})
    imported: dict[str, str] = field(default_factory=dict)  # the files beside it that it imports, with their text
    stages: tuple[Stage, ...] = ()  # those at which it can end a job, the usual one first

    def __hash__(self) -> int:
        return hash((self.path, self.source))

    @property
    def guard(self) -> bool:
        """Whether it has `fixed` alone: it shows that a job keeps working, and provokes no failure."""
        return list(self.code) == ["fixed"]

    @property
    def checks(self) -> tuple[Check, ...]:
        return () if self.documented_only else ("fixed",) if self.guard else CHECKS

    @property
    def uses_device(self) -> bool:
        """The hosts of `rig.hosts` have CPU devices, whatever they call."""
        return bool(self.rig_calls & DEVICE_CALLS) and "hosts" not in self.rig_calls

    @property
    def uses_libtpu(self) -> bool:
        """Whether it cannot run where the TPU compiler's absence is declared."""
        borrows = any(name.endswith("_libtpu") for name in self.rig_calls)
        return borrows or any(need == "tpu-compiler" or need.startswith("libtpu") for need in self.needs)

    @property
    def diff(self) -> list[str]:
        """The fix: the body of `broken` against that of `fixed`, each line marked with ' ', '-' or '+'."""
        return marked_diff(self.code["broken"], self.code["fixed"]) if self.checks == CHECKS else []


def marked_diff(before: str, after: str) -> list[str]:
    marked = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line[0] + line[2:] for line in marked if not line.startswith("?")]
