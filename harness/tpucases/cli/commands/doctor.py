"""`tpucases doctor`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import options


def doctor(
    python: options.Python = None,
    tf: options.Tf = None,
    jax: options.Jax = None,
    framework: options.Framework = None,
    pins: options.With = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, max=1e6, help="For each import.")] = 120,
    no_compiler: options.NoCompiler = False,
    as_json: options.Json = False,
) -> None:
    """Inspect an environment for what would stop a TPU job.

    It needs no network, changes nothing, and leaves a real chip alone. Exit status: 0 no problems, 1 problems.
    """
    from ...base.terminal import notice
    from ...doctor import as_text, find_problems, gather
    from ...frameworks import choose_framework
    from ...machine import Target, compiler_allowed, tpu_chips
    from ...records import to_json
    from ...running.plan import python_for

    chosen, version = choose_framework(framework, {"tf": tf, "jax": jax})
    named = python or version or pins
    # A built environment is inspected as this machine would run it: beside a chip, with its libtpu.
    target = Target("tpu" if tpu_chips() else "cpu", compiler=compiler_allowed(not no_compiler))
    interpreter = python_for(target, python, version, pins or (), chosen) if named else Path(sys.executable)
    notice(f"Importing {chosen.title} in a child process...")
    facts = gather(interpreter, timeout, framework=chosen, compiler=target.compiler)
    problems = find_problems(facts)
    if as_json:
        print(to_json({"problems": problems, "facts": facts}), end="")
    else:
        print(as_text(facts, problems))
    if not target.compiler and "libtpu" in facts.packages:
        notice("libtpu was not loaded, as declared, so a libtpu that fails only when it starts was not noticed.")
    raise typer.Exit(1 if problems else 0)


COMMANDS = {"doctor": doctor}
