"""What a result means for its reader, and the totals of a run, each with its denominator."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..records.results import EVIDENCE, Result, Results, Verdict

# Both verdicts in one word. Where one verdict decides it, the word is that verdict's own.
State = Literal["proven", "not-reproduced", "works", "different-failure", "fails", "skipped", "needs-compiler", "error"]
Tone = Literal["good", "warn", "bad", "muted"]


class Look(NamedTuple):
    mark: str  # reads without colour
    label: str
    tone: Tone  # for someone who must work in that environment: a proven case is a failure that they can meet
    meaning: str


STATES: dict[State, Look] = {
    "proven": Look(
        "▲", "fails here; the fix works", "warn", "the failure is reproduced and its fix works, so the case is proven"
    ),
    "not-reproduced": Look("✓", "not-reproduced", "good", "the failure does not occur here, and the fixed code works"),
    "works": Look("✓", "works", "good", "a guard, which is a job with no failure to provoke, works"),
    "different-failure": Look("≠", "different-failure", "bad", "the broken code fails, but not as the case describes"),
    "fails": Look("✗", "fixed code fails", "bad", "the code that should work does not work here"),
    "skipped": Look("·", "skipped", "muted", "a check needs another device or package, or was left out"),
    "needs-compiler": Look(
        "·", "needs the compiler", "muted", "only the TPU compiler can show it, and the run had none"
    ),
    "error": Look("!", "error", "bad", "the harness or the environment failed, so nothing is known"),
}
VERDICTS: dict[Verdict, Look] = {
    "reproduced": Look("▲", "reproduced", "warn", "the failure occurs here"),
    "not-reproduced": STATES["not-reproduced"]._replace(meaning="the failure does not occur here"),
    "different-failure": STATES["different-failure"],
    "works": Look("✓", "works", "good", "the fixed code runs to its end, and passes its own tests"),
    "fails": STATES["fails"]._replace(label="fails"),
    "skipped": STATES["skipped"],
    "error": STATES["error"],
}
_WORST_FIRST: tuple[State, ...] = ("error", "fails", "different-failure", "skipped", "not-reproduced")
NOT_RUN: tuple[State, ...] = ("skipped", "needs-compiler")
_LIKE_A_TPU = ("virtual-tpu", "tpu-trace", "tpu-compiler", "loopback-worker")


def state_of(result: Result) -> State:
    verdicts = (result.fixed,) if result.guard else (result.broken, result.fixed)
    for state in _WORST_FIRST:
        if state in verdicts:
            return "needs-compiler" if state == "skipped" and result.lacked_compiler else state
    return "works" if result.guard else "proven"


@dataclass(frozen=True)
class Summary:
    counts: Counter[State]
    total: int
    guards: int = 0

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Summary":
        return cls(Counter(map(state_of, results)), len(results), sum(result.guard for result in results))

    @property
    def ran(self) -> int:
        return self.total - sum(self.counts[state] for state in NOT_RUN)

    def __str__(self) -> str:
        cases = self.total - self.guards
        parts = [f"{self.counts['proven']} of {cases} cases proven"] if cases or not self.guards else []
        parts += [f"{self.counts['works']} of {self.guards} guards work"] if self.guards else []
        others = [state for state in STATES if state not in ("proven", "works") and self.counts[state]]
        return ", ".join([*parts, *map(self.counted, others)])

    def counted(self, state: State) -> str:
        return f"{self.counts[state]} {'left to the TPU compiler' if state == 'needs-compiler' else state}"


def evidence_in(runs: Iterable[Results]) -> list[str]:
    """Where the work ran, in the order of `EVIDENCE`."""
    used = {result.evidence for run in runs for result in run.results} - {"none"}
    return [*(name for name in EVIDENCE if name in used), *sorted(used - set(EVIDENCE))]


def caveats(results: Results) -> list[str]:
    """The lines that keep a run with no chip from being read as a result on a TPU."""
    used = evidence_in([results])
    lines = [f"{evidence}: {EVIDENCE[evidence]}." for evidence in used if evidence in _LIKE_A_TPU]
    return lines if "tpu" in used else [*lines, "Nothing in this run was executed on TPU hardware."]
