"""The open stages come first, so that what they find never waits for the TPU compiler's install."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from ..base.errors import CompilerUnavailableError
from ..environments.compilers import Compiler
from ..frameworks import Framework
from ..machine import compiler_allowed
from ..model_check.display import ModelCheck
from .display import Rehearsal

Answer = TypeVar("Answer", Rehearsal, ModelCheck)


def in_stages(
    run: Callable[[Compiler | None], Answer],
    leaves_a_question: Callable[[Answer], bool],
    framework: Framework,
    python: Path,
    compiler: bool,
    once: Callable[[], bool],
    say: Callable[[str], None],
) -> Answer:
    """`leaves_a_question` says whether the compiler could add to an answer that was given without it.

    Code that must run only `once`, since its writes are real, waits for the install.
    """

    def is_final(answer: Answer) -> bool:
        return answer.verdict != "traced" and not leaves_a_question(answer)

    if not compiler_allowed(compiler):
        return run(None)
    if installed := framework.installed_compiler(python):  # each program meets the open stages on its way to it
        return run(installed)
    traced = None if once() else run(None)
    if traced and is_final(traced):
        return traced
    try:
        installed = framework.compiler(python)
    except CompilerUnavailableError as error:
        traced = traced or run(None)
        if traced.findings or is_final(traced):
            say(error.cause)
            return traced
        reason = f"{traced.reason or 'Tracing found nothing.'} {error}"
        return msgspec.structs.replace(traced, verdict="unknown", reason=reason)
    if traced:
        say("The TPU compiler is now installed, so this runs again with it.")
    return run(installed)
