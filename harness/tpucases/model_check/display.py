"""The answer of `check` as text."""

import textwrap
from collections.abc import Iterator

from ..base.terminal import printable
from ..rehearsal.display import size
from ..rehearsal.findings import Finding
from ..rehearsal.memory import Memory
from .answer import Answer, Bfloat16, MaxBatch, Trial

_BAR = 40
_COMPILE_LIMITS = (
    "Nothing was executed, and the memory is one core's. The input pipeline and a short last batch are not in this: "
    "`tpucases rehearse` runs a whole script."
)
_REPLICA_LIMITS = (
    "This ran on logical CPUs, not on a TPU, with made-up data and every layer in inference mode, so that dropout and "
    "batch statistics play no part. The optimizer is plain SGD unless --optimizer is given. Nothing was compiled."
)


class ModelCheck(Answer, frozen=True):
    """What `tpucases.check` returns. It prints as the command's answer does."""

    def __repr__(self) -> str:
        return as_text(self)


def as_text(answer: Answer, width: int = 100) -> str:
    lines = []
    for line in map(printable, _lines(answer)):
        indent = " " * (len(line) - len(line.lstrip()))
        lines.append(textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False))
    return "\n".join(lines)


def _lines(answer: Answer) -> Iterator[str]:
    yield f"{answer.verdict}: {_headline(answer)}"
    yield from answer.reason.splitlines() if answer.reason else ()
    yield from _findings(answer.findings)
    if answer.verdict == "ok" and "validation" in answer.steps:
        yield "So does its validation step."
    if answer.verdict == "traced" and "validation" in answer.steps:
        yield "Nor was anything found in its validation step."
    yield from _findings(answer.warnings, "Warning: ")
    yield from _memory(answer.memory)
    yield from _search(answer.max_batch) if answer.max_batch else ()
    yield from _bfloat16(answer.bfloat16) if answer.bfloat16 else ()
    yield from _trial(answer.replicas) if answer.replicas else ()
    if answer.assumed:
        yield from ["", "Assumed:", *(f"  {assumption}" for assumption in answer.assumed)]
    yield ""
    if answer.tensorflow or answer.jax:
        inputs = "".join(f" Input: {shape} {dtype}." for shape, dtype in answer.inputs)
        cached = " From the cache." if answer.cached else ""
        versions = {"TensorFlow": answer.tensorflow, "JAX": answer.jax, "Keras": answer.keras}
        yield ", ".join(f"{name} {version}" for name, version in versions.items() if version) + f".{inputs}{cached}"
    yield _REPLICA_LIMITS if answer.evidence == "cpu" else _COMPILE_LIMITS
    yield from [answer.not_checked] if answer.not_checked else ()


def _headline(answer: Answer) -> str:
    if answer.evidence == "cpu":
        said = {"ok": "trains alike", "fails": "does not train alike", "unknown": "could not be compared"}
        return f"{answer.model} {said[answer.verdict]} on one replica and on several."
    batch = f"a batch of {answer.batch_size} per core"
    if answer.verdict == "traced":
        step = f"the {answer.step} step of {answer.model}"
        return f"nothing was found in {step} on {answer.chip}, at {batch}, but nothing was compiled for it."
    said = {"ok": "compiles and fits", "fails": "does not compile", "unknown": "could not be checked"}
    too_large = answer.verdict == "fails" and (answer.memory.needed_bytes or answer.memory.floor_bytes)
    outcome = "does not fit" if too_large else said[answer.verdict]
    return f"the {answer.step} step of {answer.model} {outcome} on {answer.chip}, at {batch}."


def _findings(findings: list[Finding], label: str = "") -> Iterator[str]:
    for case in dict.fromkeys(finding.case for finding in findings):
        group = [finding for finding in findings if finding.case == case]
        yield from ["", f"{label}{case} (tpucases show {case})" if case else "No known case"]
        for finding in group:
            place = ", ".join(f"{kind} {name}" for kind, name in [("layer", finding.layer), ("op", finding.op)] if name)
            yield f"  {place}: {finding.message}" if place else f"  {finding.message}"
        for fix, code in dict.fromkeys((finding.fix, finding.code) for finding in group if finding.fix):
            yield f"  Fix: {fix}"
            yield from (f"    {line}" for line in (code or "").splitlines())


def _memory(memory: Memory) -> Iterator[str]:
    if memory.needed_bytes is None:
        if memory.floor_bytes is not None:
            floor = f"{size(memory.floor_bytes)} of {size(memory.limit_bytes)}"
            yield from ["", f"Memory: at least {floor}, for the weights, the optimizer's state and the batch."]
        return
    share = memory.needed_bytes / memory.limit_bytes
    bar = ("#" * max(round(min(share, 1) * _BAR), 1)).ljust(_BAR, ".")
    yield from ["", f"Memory [{bar}] {size(memory.needed_bytes)} of {size(memory.limit_bytes)} ({share:.0%})"]
    yield from (f"  {name:<20}{size(part):>11}" for name, part in memory.parts.items())
    if memory.largest:
        yield "  Largest buffers:"
    for buffer in memory.largest:
        padding = f", of which {size(buffer.padding_bytes)} is padding" if buffer.padding_bytes else ""
        yield f"  {size(buffer.bytes):>11}  {buffer.shape}{padding}"


def _search(search: MaxBatch) -> Iterator[str]:
    fits = f"{search.fits} per core, in {size(search.needed_bytes or 0)}" if search.fits else "none"
    bound = f" {search.too_large} does not fit." if search.too_large else " No larger one was tried."
    yield from ["", f"Largest batch that compiled: {fits}.{bound} Compilations: {search.compilations}."]
    if search.stopped_by:
        yield f"  The search stopped early: {search.stopped_by}"


def _bfloat16(mixed: Bfloat16) -> Iterator[str]:
    if mixed.needed_bytes is None:
        yield from ["", f"Mixed bfloat16: not measured. {mixed.reason}"]
        return
    sizes = f"{size(mixed.needed_bytes)} in place of {size(mixed.needed_bytes_without or 0)}"
    fits = "fits" if mixed.verdict == "ok" else "does not fit"
    yield from ["", f"Mixed bfloat16, at a batch of {mixed.batch_size}: {sizes}, which {fits}."]


def _trial(trial: Trial) -> Iterator[str]:
    yield from ["", f"Over {trial.steps} steps, on 1 replica and on {trial.replicas}:"]
    yield from (f"  {name}: {one:.4g} and {several:.4g}" for name, (one, several) in trial.metrics.items())
    yield f"  The weights' first changes differ by {trial.difference:.2%}."
