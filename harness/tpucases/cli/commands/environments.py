"""The commands about environments: `doctor` and `envs`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...running.options import Options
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
    from ...machine import Target, compiler_allowed, tpu_chips
    from ...records import to_json
    from ...running.plan import framework_for, python_for

    chosen, version = framework_for(Options.among(locals()))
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


def envs(
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Remove this environment, and those that add pins to it. May be repeated."),
    ] = None,
    remove_all: Annotated[bool, typer.Option("--remove-all", help="Remove every environment.")] = False,
    framework: Annotated[
        str | None, typer.Option(metavar="NAME", help="List or remove only this framework's: tensorflow or jax.")
    ] = None,
    jax: Annotated[str | None, typer.Option(metavar="VERSION", help="List or remove only this JAX's.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the cached environments with their sizes, or remove them."""
    from rich.filesize import decimal

    from ...base.terminal import notice, printable
    from ...environments import cache
    from ...environments.cache import store_folder
    from ...frameworks import choose_framework
    from ...records import to_json

    release = ""
    if framework or jax:
        chosen, version = choose_framework(framework, {"jax": jax})
        release = chosen.releases.recipe(version).name if version else chosen.releases.flag
    if remove or remove_all:
        for name in cache.remove(None if remove_all else remove, release):
            notice(f"Removed {name}")
        notice("uv keeps its own copy of each download. `uv cache clean` frees that too.")
        if not as_json:
            return
    entries = cache.entries(release)
    if as_json:
        print(to_json(entries), end="")
        return
    for entry in entries:
        state = f"  (damaged: {entry.damage})" if entry.damage else "" if entry.complete else "  (unfinished)"
        print(printable(f"{decimal(entry.bytes):>10}  {entry.name}{state}"))
    total = decimal(sum(entry.bytes for entry in entries))
    print(printable(f"{total:>10}  in {len(entries)} environments, under {store_folder()}"))


COMMANDS = {"doctor": doctor, "envs": envs}
