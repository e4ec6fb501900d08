"""`tpucases run`."""

from pathlib import Path
from typing import Annotated

import typer

from ...running.options import Options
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
    out: Annotated[Path, options.shared("out")] = Path("reports/latest"),
    baseline: options.Baseline = None,
    accept: options.Accept = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Provoke each failure, prove its fix, and write a report."""
    from ...base.files import require_writable
    from ...base.terminal import console, notice
    from ...records import to_json
    from ...report.console import print_results
    from ...report.run import write_report
    from ...running.grading import announce
    from ...running.plan import Plan
    from ...running.suite import run_cases

    plan = Plan.of(Options.among(locals()), names, family)
    target, ids = plan.target, [case.id for case in plan.cases if case.checks]
    require_writable(out)
    if target.why:
        notice(f"--device=auto chose {target.device}: {target.why}.")
    results = run_cases(
        plan, plan.python(), lambda runner: plan.require_named_baseline(runner.environment, ids), jobs=jobs
    )
    recorded = None
    try:
        recorded = plan.settle_baseline(results)
    finally:
        write_report(out, results, plan.known, recorded)
    if as_json:
        print(to_json(results), end="", flush=True)
    else:
        print_results(console(), results)
    notice(f"Report: {out / 'index.html'}")
    raise typer.Exit(announce(results, recorded))


COMMANDS = {"run": run}
