"""Export the step at one batch size, compile it, and judge what came of it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from ..base.masking import masked
from ..base.progress import working
from ..catalog import explaining
from ..environments.compilers import WarmCompiler
from ..in_env.process.messages import CompileRequest, Plan
from ..in_env.virtual_tpu.compiler.server import compile_program
from ..machine import topology
from ..processes import SilenceError
from ..records.error_text import gist
from ..rehearsal import findings, memory
from ..rehearsal.findings import Finding, Verdict
from ..rehearsal.memory import Memory
from .sources import ModelInChild, ModelInProcess

_BY_TF2XLA = "tf2xla conversion failed"
_REFUSALS = (8, 12)  # the status codes for too large, and for not implemented


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    memory: Memory
    findings: list[Finding] = field(default_factory=list)
    reason: str | None = None
    warnings: list[Finding] = field(default_factory=list)

    @property
    def too_large(self) -> bool:
        return self.verdict == "fails" and self.memory.needed_bytes is not None


@dataclass
class Attempts:
    source: ModelInChild | ModelInProcess
    chip: str
    scratch: Path
    timeout: float
    say: Callable[[str], None]
    compiler: Callable[[], WarmCompiler] | None  # started at the first program
    framework: str = "tensorflow"
    facts: dict[str, Any] = field(default_factory=dict)  # what the export says of the model

    def at(self, batch: int, bfloat16: bool = False, validation: bool = False) -> Attempt:
        """The memory is the first step's, unless a later one is the one that does not fit."""
        which = f"a batch of {batch} per core" + (" in mixed bfloat16" if bfloat16 else "")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            with working(self.say, f"Exporting the step for {which}"):
                export = self.source.ask(batch=batch, folder=folder, bfloat16=bfloat16, validation=validation)
            if "unknown" in export:
                return self._unknown(f"The step could not be exported. {export['unknown'].strip()}")
            self.facts = self.facts or {**export, "steps": [program["name"] for program in export["programs"]]}
            if refused := [program for program in export["programs"] if "error" in program]:
                return self._refused_by_framework(refused, export["layers"])
            if self.compiler is None:
                return self._planned(export["programs"])
            first = None
            for program in export["programs"]:
                compiler = self.compiler()
                with working(self.say, f"Compiling the {program['name']} step for {self.chip}"):
                    attempt = self._compiled(compiler, program, export["layers"])
                if attempt.verdict != "ok":
                    return replace(attempt, findings=[_in(program, found) for found in attempt.findings])
                first = first or attempt
        assert first is not None
        return first

    def _planned(self, programs: list[dict[str, Any]]) -> Attempt:
        limit, warnings = memory.unmeasured(self.chip).limit_bytes, []
        for program in programs:
            plan = Plan(**program["plan"])
            found, doubts = findings.of_plan(plan, limit, self.framework)
            if found:
                return Attempt("fails", memory.unmeasured(self.chip, plan.floor), [_in(program, one) for one in found])
            warnings += [_in(program, one) for one in doubts]
        return Attempt("traced", memory.unmeasured(self.chip, programs[0]["plan"]["floor"]), warnings=warnings)

    def _unknown(self, reason: str) -> Attempt:
        return Attempt("unknown", memory.unmeasured(self.chip), reason=reason)

    def _fails(self, found: list[Finding]) -> Attempt:
        return Attempt("fails", memory.unmeasured(self.chip), found)

    def _refused_by_framework(self, programs: list[dict[str, Any]], layers: dict[str, str]) -> Attempt:
        found: dict[tuple[str | None, ...], Finding] = {}
        for program in programs:
            each, error = [findings.of_op(op) for op in program["ops"]], program["error"]
            if not (each and "OpKernel" in error):
                other = findings.of_error(error, layers, self.framework)
                if other.case != explaining("tpu-build-with-no-chip").id and (other.case or _BY_TF2XLA in error):
                    each.append(other)
            for one in each:
                found.setdefault((one.case, one.op, one.layer), _in(program, one))
        if found:
            return self._fails(list(found.values()))
        return self._unknown(f"The step could not be exported. {gist(masked(programs[0]['error']))}")

    def _compiled(self, compiler: WarmCompiler, program: dict[str, Any], layers: dict[str, str]) -> Attempt:
        request = CompileRequest(*topology(self.chip, program["replicas"]), program["replicas"])
        request.form, request.options = program.get("form", request.form), program.get("options", "")
        try:
            answer = compile_program(compiler.address, request, Path(program["path"]).read_bytes(), self.timeout)
        except TimeoutError:
            return self._unknown(SilenceError(None, "").described("The compiler", self.timeout))
        if answer.signal:
            return self._fails([findings.of_abort(answer.log, self.framework)])
        if answer.trouble:
            return self._unknown(answer.trouble)
        if answer.sizes:
            return Attempt("ok", memory.of_compiled(answer.sizes, self.chip))
        error, log = answer.error, answer.log
        if needed := memory.of_complaint(error, log, self.chip):
            return Attempt("fails", needed, findings.of_memory(needed, error, self.framework))
        found = findings.of_error(error, layers, self.framework)
        if found.case or answer.code in _REFUSALS:
            return self._fails([found])
        return self._unknown(f"The compiler refused the program, perhaps only for how it was exported. {found.message}")


def _in(program: dict[str, Any], found: Finding) -> Finding:
    if program["name"] != "validation":
        return found
    return msgspec.structs.replace(found, message=f"In the validation step: {found.message}")
