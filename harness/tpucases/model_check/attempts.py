"""Have the generated script launch one step at one batch size, and let the rehearsal's judge say what came of it."""

import contextlib
import dataclasses
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..base.progress import working
from ..frameworks import FRAMEWORKS
from ..in_env.model_check.messages import Model, Tried, TryReplicas, TryStep
from ..in_env.process.messages import Message
from ..in_env.rehearsal.messages import Orders
from ..processes import broken_environment
from ..rehearsal.findings import Finding, Verdict
from ..rehearsal.judging import Judge
from ..rehearsal.memory import Memory, unmeasured
from ..rehearsal.process import ScriptProcess, raise_if_refused
from .request import ModelRequest

_SCRIPT = """\
from tpucases_in_env.model_check.messages import Model
from tpucases_in_env.model_check.script import run

run(session, channel, {model!r})
"""

Ask = Callable[[Message, Judge], Any]  # it gives `Tried`, unless the script has ended


@dataclasses.dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    memory: Memory
    findings: list[Finding] = dataclasses.field(default_factory=list)
    reason: str | None = None
    warnings: list[Finding] = dataclasses.field(default_factory=list)
    tried: Tried = dataclasses.field(default_factory=Tried)

    @property
    def too_large(self) -> bool:
        return self.verdict == "fails" and self.memory.needed_bytes is not None


@contextlib.contextmanager
def attempts(
    model: Model, live: Any, request: ModelRequest, python: Path, orders: Orders
) -> Iterator[Callable[[TryStep | TryReplicas], Attempt]]:
    """A file is loaded in a rehearsal's process. A `live` model stays in this one, and meets the same judge."""
    orders = dataclasses.replace(orders, generated=_SCRIPT.format(model=model))

    def attempt(asked: TryStep | TryReplicas) -> Attempt:
        judge = Judge(orders, request.progress)
        with working(request.progress, _doing(asked)):
            tried = ask(asked, judge)
        rehearsal = judge.answer()
        if rehearsal.traceback:  # only the import of the framework can end the script so
            raise broken_environment(python, rehearsal.traceback, FRAMEWORKS[orders.framework].title)
        memory = rehearsal.programs[-1].memory if rehearsal.programs else unmeasured(orders.chip)
        return Attempt(
            rehearsal.verdict, memory, rehearsal.findings, rehearsal.reason, rehearsal.warnings, tried or Tried()
        )

    if not model.path:
        ask = _in_this_process(model, live, request, orders)
        yield attempt
        return
    with ScriptProcess(python, request, orders) as process:
        waiting = None

        def ask(asked: Message, judge: Judge) -> Any:
            nonlocal waiting
            if waiting or process.follow(judge):  # at first, until the framework is imported
                process.tell(asked)
                waiting = process.follow(judge)
            return waiting

        yield attempt


def _in_this_process(model: Model, live: Any, request: ModelRequest, orders: Orders) -> Ask:
    from ..in_env.model_check.script import Trier
    from ..in_env.rehearsal.session import Session

    told: list[Message] = []
    orders = dataclasses.replace(orders, slice=dataclasses.replace(orders.slice, timeout=min(request.timeout, 1e6)))
    channel: Any = types.SimpleNamespace(tell=told.append)
    trier = Trier(Session(orders, channel), model, live)

    def ask(asked: Message, judge: Judge) -> Any:
        told.clear()
        trier.answer(asked)
        for message in told:
            raise_if_refused(message)
            judge.hear(message)
        return told[-1]

    return ask


def _doing(asked: TryStep | TryReplicas) -> str:
    if isinstance(asked, TryReplicas):
        return f"Training on one logical CPU, then on {asked.replicas}"
    which = "the validation step" if asked.validation else "the step"
    return f"Checking {which} at a batch of {asked.batch} per core" + (" in mixed bfloat16" if asked.bfloat16 else "")
