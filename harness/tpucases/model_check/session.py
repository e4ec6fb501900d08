"""Do what a request asks with a model, and put the answer together."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ..base.progress import working
from ..environments.compilers import Compiler, WarmCompiler
from ..rehearsal import memory
from ..rehearsal.answer import NOT_CHECKED
from . import replicas
from .answer import Bfloat16, Trial
from .attempt import Attempts
from .display import ModelCheck
from .request import Request
from .search import largest_batch
from .sources import ModelInChild, ModelInProcess

Source = ModelInChild | ModelInProcess


def compile_step(
    source: Source,
    request: Request,
    scratch: Path,
    timeout: float,
    say: Callable[[str], None],
    use_cache: bool,
    compiler: Compiler | None,
) -> ModelCheck:
    with contextlib.ExitStack() as stack:
        warm = functools.cache(lambda: stack.enter_context(WarmCompiler(compiler, use_cache))) if compiler else None
        return _judged(Attempts(source, request.chip, scratch, timeout, say, warm, request.framework), request)


def _judged(attempts: Attempts, request: Request) -> ModelCheck:
    first = attempts.at(request.batch_size, validation=True)
    batch, needed, search, bfloat16 = request.batch_size, first.memory.needed_bytes, None, None
    if needed is not None and request.max_batch:
        search = largest_batch(attempts.at, batch, first)
        batch, needed = (search.fits, search.needed_bytes) if search.fits else (batch, needed)
    if needed is not None and (request.bfloat16 or request.max_batch):
        mixed = attempts.at(batch, bfloat16=True)
        reason = mixed.reason or next((found.message for found in mixed.findings if not mixed.too_large), None)
        bfloat16 = Bfloat16(batch, mixed.verdict, mixed.memory.needed_bytes, needed, reason)
    return ModelCheck(
        verdict=first.verdict,
        findings=first.findings,
        memory=first.memory,
        reason=first.reason,
        max_batch=search,
        bfloat16=bfloat16,
        warnings=first.warnings,
        evidence="tpu-compiler" if request.compiler else "tpu-trace",
        not_checked=None if request.compiler else _not_checked(request),
        **_described(request, attempts.facts),
    )


def _not_checked(request: Request) -> str:
    asked = "--max-batch" if request.max_batch else "--bfloat16" if request.bfloat16 else None
    return NOT_CHECKED + (f" {asked} has no answer either, since only the compiler measures memory." if asked else "")


def train_on_replicas(source: Source, request: Request, say: Callable[[str], None]) -> ModelCheck:
    with working(say, f"Training on one logical CPU, then on {request.replicas}"):
        answer = source.ask(replicas=request.replicas, batch=request.batch_size)
    trial = msgspec.convert(answer["trial"], Trial) if "trial" in answer else None
    verdict, found, reason = replicas.judge(trial) if trial else ("unknown", [], answer["unknown"].strip())
    return ModelCheck(
        verdict=verdict,
        findings=found,
        memory=memory.unmeasured(request.chip),
        reason=reason,
        evidence="cpu",
        replicas=trial,
        **_described(request, answer),
    )


def _described(request: Request, facts: dict[str, Any]) -> dict[str, Any]:
    return {
        **{name: getattr(request, name) for name in ("step", "chip", "batch_size")},
        **{name: facts[name] for name in ("tensorflow", "jax", "keras", "assumed", "steps") if name in facts},
        "model": Path(request.model).name or "the model",
        "inputs": [tuple(one) for one in facts.get("inputs", [])],
    }
