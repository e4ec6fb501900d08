"""`tpucases run`."""

from pathlib import Path
from typing import Annotated

import typer

from ...base.option_help import HELP
from .. import options


def run(
    names: options.Names = None,
    family: options.Families = None,
    cases: options.Cases = None,
    device: options.Device = "auto",
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    tpu: options.Tpu = "local",
    python: options.Python = None,
    tf: options.Tf = None,
    jax: options.Jax = None,
    framework: options.Framework = None,
    pins: options.With = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help=HELP["out"])] = Path("reports/latest"),
    baseline: Annotated[Path | None, typer.Option(metavar="PATH", help=HELP["baseline"])] = None,
    accept: Annotated[bool, typer.Option("--accept", help=HELP["accept"])] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Provoke each failure, prove its fix, and write a report."""
    from ... import catalog
    from ...base.files import require_writable
    from ...base.terminal import console, notice
    from ...frameworks import cases_for, choose_framework
    from ...machine import choose_target
    from ...records import baselines, to_json
    from ...report import write_report
    from ...report.console import print_results
    from ...running import grading
    from ...running.plan import python_for
    from ...running.suite import run_cases

    known = catalog.load(cases)
    selected = catalog.select(known, names or (), family or ())
    chosen, version = choose_framework(framework, {"tf": tf, "jax": jax}, selected)
    selected = cases_for(chosen, selected, [*(names or ()), *(family or ())])
    catalog.runnable(selected)
    target = choose_target(device, tpu, chip, cores=cores, default=chosen.default_device, compiler=not no_compiler)
    place = baselines.location(baseline, own_cases=cases is not None, accepting=accept)
    require_writable(out)
    if target.why:
        notice(f"--device=auto chose {target.device}: {target.why}.")
    interpreter = python_for(target, python, version, pins or (), chosen)
    named = None if accept else baseline
    results = run_cases(selected, interpreter, target, jobs=jobs, framework=chosen, named_baseline=named)
    recorded = None
    try:
        recorded = grading.settle(results, place, accept, cases=known)
    finally:
        write_report(out, results, known, recorded)
    if as_json:
        print(to_json(results), end="", flush=True)
    else:
        print_results(console(), results)
    notice(f"Report: {out / 'index.html'}")
    raise typer.Exit(grading.announce(results, recorded))


COMMANDS = {"run": run}
