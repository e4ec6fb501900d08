"""The answer that `check` gives."""

from typing import Any

import msgspec

from ..in_env.model_check.messages import Trial
from ..rehearsal.findings import Finding, Verdict
from ..rehearsal.memory import Memory


class MaxBatch(msgspec.Struct, frozen=True):
    """`fits` compiled, and `too_large` ran out of memory. Either is None if the search met no such batch."""

    fits: int | None
    too_large: int | None
    needed_bytes: int | None
    compilations: int
    stopped_by: str | None = None


class Bfloat16(msgspec.Struct, frozen=True):
    """The same step under the mixed bfloat16 policy, beside what it needs as it is."""

    batch_size: int
    verdict: Verdict
    needed_bytes: int | None
    needed_bytes_without: int | None
    reason: str | None = None


class ModelCheck(msgspec.Struct, frozen=True, kw_only=True):
    """What `tpucases.check` returns. It prints as the command's answer does."""

    verdict: Verdict
    findings: list[Finding] = []
    memory: Memory
    reason: str | None = None  # why the verdict is unknown
    model: str
    step: str
    steps: list[str] = []  # those that were judged: training comes with its validation
    chip: str
    batch_size: int
    batch_is: str = "per core"
    evidence: str = "tpu-compiler"
    tensorflow: str | None = None
    jax: str | None = None
    keras: str | None = None
    inputs: list[tuple[list[int], str]] = []
    assumed: list[str] = []
    max_batch: MaxBatch | None = None
    bfloat16: Bfloat16 | None = None
    replicas: Trial | None = None
    cached: bool = False
    warnings: list[Finding] = []  # they change no verdict
    not_checked: str | None = None  # for lack of the TPU compiler

    def __repr__(self) -> str:
        from .display import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """What `tpucases check --json` prints. NaN is null there."""
        return dict(msgspec.json.decode(msgspec.json.encode(self)))
