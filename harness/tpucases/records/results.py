"""The records of a run, and the results file that holds them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..base.errors import TpucasesError
from ..catalog import CHECKS, Case, Check, digest_of
from ..catalog.case import FRAMEWORK_TITLES
from ..in_env.rigs import NO_COMPILER

FORMAT = 1  # TensorFlow's results keep it, so that every release reads them
NEWEST_FORMAT = 2  # names its framework
MAX_FILE_BYTES = 256 * 2**20

BrokenVerdict = Literal["reproduced", "not-reproduced", "different-failure", "skipped", "error"]
FixedVerdict = Literal["works", "fails", "skipped", "error"]
Verdict = BrokenVerdict | FixedVerdict

# Where a check's work ran, and how a reader is told.
EVIDENCE = {
    "tpu": "TPU hardware",
    "virtual-tpu": "no TPU: traced by the framework's TPU code, compiled by the TPU compiler, executed on the CPU",
    "tpu-trace": "no TPU: traced by the framework's TPU code and executed on the CPU, but not compiled for a TPU",
    "tpu-compiler": "the TPU compiler with no chip: compiled, never executed",
    "loopback-worker": "a TensorFlow gRPC worker on this machine, standing in for a TPU worker",
    "gpu": "the GPU",
    "cpu": "the CPU",
    "none": "nothing ran",
}

# The reason recorded for a check that pytest's `-k` or `-x` kept from running.
LEFT_OUT = "left out of this run"
# The reason recorded for a guard's `broken`. Format 1 has no verdict for a check that does not exist.
GUARD = "this case is a guard: it has fixed alone"

Ending = Literal["returned", "exception", "crash", "exit", "hang", "skipped", "error"]


class Value(msgspec.Struct, frozen=True):
    """What a check computed beside what it should have, as given to `rig.compare`."""

    actual: str
    expected: str
    agrees: bool


class Observation(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What one check did. It holds no judgement."""

    ending: Ending
    evidence: str = "none"
    reason: str = ""  # why it was skipped, or what failed in the harness
    error_classes: list[str] = []  # the exception's class, then its bases
    message: str = ""
    traceback: str = ""  # of the exception; for a hang, every thread's stack
    while_loading: bool = False  # the case file itself failed, before the check began
    signal: str = ""
    exit_code: int | None = None
    values: list[Value] = []
    output: str = ""
    notes: list[str] = []
    seconds: float = 0
    work_seconds: float = 0  # inside the case's own code
    memory_growth_mb: float = 0
    peak_memory_mb: float = 0


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """One check's verdict, with the one line that says what was seen."""

    verdict: Verdict
    seen: str
    observation: Observation


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    case: str
    broken: BrokenVerdict
    fixed: FixedVerdict
    evidence: str
    title: str = ""
    family: str = ""
    broken_seen: str = ""
    fixed_seen: str = ""
    broken_observation: Observation | None = None
    fixed_observation: Observation | None = None
    date: str = ""  # where it is empty, the file's
    digest: str = ""  # of the case's code and symptom, as they ran

    @property
    def proven(self) -> bool:
        return self.broken == "reproduced" and self.fixed == "works"

    @property
    def skipped(self) -> bool:
        return self.broken == self.fixed == "skipped"

    @property
    def lacked_compiler(self) -> bool:
        return any(self.verdict_and_seen(check) == ("skipped", NO_COMPILER) for check in CHECKS)

    def is_outdated(self, case: Case | None) -> bool:
        """Whether the case has changed since. A row from before there were digests cannot tell, and is believed."""
        return bool(self.digest and case and self.digest != digest_of(case))

    @property
    def guard(self) -> bool:
        return (self.broken, self.broken_seen) == ("skipped", GUARD)

    @property
    def checks(self) -> tuple[Check, ...]:
        return ("fixed",) if self.guard else CHECKS

    @property
    def verdicts(self) -> str:
        return ", ".join(self.verdict_and_seen(check)[0] for check in self.checks)

    def verdict_and_seen(self, check: str) -> tuple[str, str]:
        return (self.broken, self.broken_seen) if check == "broken" else (self.fixed, self.fixed_seen)

    def observation(self, check: str) -> Observation | None:
        return self.broken_observation if check == "broken" else self.fixed_observation

    def left_out(self, check: str) -> bool:
        return self.verdict_and_seen(check) == ("skipped", LEFT_OUT)


class Environment(msgspec.Struct, frozen=True, omit_defaults=True):
    """Format 1 has `tensorflow`; format 2 has `framework` and `version` in its place."""

    tensorflow: str = ""
    keras: str | None = ""
    python: str = ""
    device: str = ""
    chip: str = ""
    platform: str = ""
    packages: dict[str, str] = {}
    variables: dict[str, str] = {}  # those of the shell that the checks were given
    framework: str = "tensorflow"
    stated_version: str = msgspec.field(default="", name="version")
    cores: int = 0  # of a virtual TPU
    compiler: Literal["", "none", "stand-in"] = ""  # what a virtual TPU had for libtpu: nothing, or a fake compiler

    def __post_init__(self) -> None:
        required = {"tensorflow" if self.format == FORMAT else "version": self.version}
        for name, value in {**required, "python": self.python, "device": self.device}.items():
            if not value:
                raise ValueError(f"Object missing required field `{name}`")

    @classmethod
    def of(cls, framework: str, version: str, **others: Any) -> "Environment":
        if framework == "tensorflow":
            return cls(tensorflow=version, **others)
        return cls(framework=framework, stated_version=version, **others)

    @property
    def format(self) -> int:
        return FORMAT if self.framework == "tensorflow" else NEWEST_FORMAT

    @property
    def version(self) -> str:
        """The framework's version."""
        return self.stated_version or self.tensorflow

    @property
    def title(self) -> str:
        return FRAMEWORK_TITLES.get(self.framework, self.framework)

    @property
    def evidence(self) -> str:
        """The device, as it is shown. A virtual TPU without libtpu never passes for a whole one."""
        return "tpu-trace" if self.compiler else self.device

    @property
    def needs_libtpu(self) -> bool:
        return self.evidence in ("tpu", "virtual-tpu", "tpu-compiler")

    @property
    def target(self) -> str:
        return f"{self.evidence} {self.chip}-{self.cores}" if self.cores else f"{self.evidence} {self.chip}".strip()

    def __str__(self) -> str:
        keras = f", Keras {self.keras}" if self.keras else ""
        return f"{self.title} {self.version}{keras}, Python {self.python}, {self.target}"


class Results(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    environment: Environment
    results: list[Result]
    documented_only: list[str] = []
    date: str = ""
    tpucases: str = ""
    stopped_early: bool = False

    def by_case(self) -> dict[str, Result]:
        return {result.case: result for result in self.results}

    def date_of(self, result: Result) -> str:
        return result.date or self.date

    def compiler_absence(self) -> str:
        """A declared absence, with what it left out. Empty if the run had no such absence."""
        count = sum(result.lacked_compiler for result in self.results)
        if not count and self.environment.compiler != "none":
            return ""
        left_out = f"{count} of {len(self.results)} cases need{'s' if count == 1 else ''} it, and did not run"
        return f"Without the TPU compiler, nothing was compiled for a TPU: {left_out}."

    def why_nothing_ran(self) -> str | None:
        """The reasons, if every check was skipped."""
        if not all(result.skipped for result in self.results):
            return None
        reasons: dict[str, list[str]] = {}
        for result in self.results:
            reason = result.broken_seen if result.left_out("fixed") else result.fixed_seen
            reasons.setdefault(reason or "no reason was recorded", []).append(result.case)
        return "; ".join(f"{some(cases)}: {reason}" for reason, cases in reasons.items()) or "it holds no case"


def told(verdict: str, seen: str) -> str:
    return f"{verdict}: {seen}" if seen else verdict


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


class _Header(msgspec.Struct):
    format: int


def to_json(record: object) -> str:
    return msgspec.json.format(msgspec.json.encode(_encodable(msgspec.to_builtins(record))), indent=1).decode() + "\n"


def _encodable(part: Any) -> Any:
    """A file's name may hold bytes that are no UTF-8, which JSON cannot."""
    if isinstance(part, dict):
        return {_encodable(name): _encodable(value) for name, value in part.items()}
    if isinstance(part, list | tuple):
        return list(map(_encodable, part))
    return part.encode(errors="backslashreplace").decode() if isinstance(part, str) else part


def read_results(path: Path) -> Results:
    again = "`tpucases run --out DIR` writes one."
    try:
        if path.is_dir():
            path = path / "results.json"
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TpucasesError(f"{path} is larger than 256 MB, the limit for a results file.")
        text = path.read_text(encoding="utf-8-sig")
        found = msgspec.json.decode(text, type=_Header).format
        if found > NEWEST_FORMAT:
            raise TpucasesError(
                f"{path} has format {found}, but this tpucases reads up to {NEWEST_FORMAT}. Upgrade tpucases."
            )
        results = msgspec.json.decode(text, type=Results)
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}. {again}") from error
    except UnicodeDecodeError as error:
        raise TpucasesError(f"{path} is not UTF-8 text. Save it as UTF-8; {again}") from error
    except (msgspec.ValidationError, RecursionError) as error:
        raise TpucasesError(f"{path} is not a tpucases results file: {error}. {again}") from error
    except msgspec.DecodeError as error:
        raise TpucasesError(f"{path} is cut short or is not JSON: {error}. {again}") from error
    if len(results.by_case()) != len(results.results):
        raise TpucasesError(f"{path} lists a case twice, so its verdict is ambiguous. {again}")
    return results
