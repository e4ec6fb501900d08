"""The commands that look across versions: `bisect`, `report` and `matrix`."""

from pathlib import Path
from typing import Annotated

import typer

from ...running.options import Options
from .. import options

Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Write the matrix, as index.html and report.md, in this folder.")
]
_DEFAULT_OUT = Path("reports/matrix")


def bisect(
    case_id: options.CaseId,
    first: Annotated[str, typer.Option("--from", metavar="VERSION", help="A release with the old verdict.")],
    last: Annotated[str, typer.Option("--to", metavar="VERSION", help="A later release with another verdict.")],
    package: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The package whose releases are searched. Default: the framework."),
    ] = None,
    cases: options.Cases = None,
    tf: options.Tf = None,
    jax: options.Jax = None,
    framework: options.Framework = None,
    device: options.DeviceOrDefault = None,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    pins: options.With = None,
    as_json: options.Json = False,
) -> None:
    """Find the first release at which a case's verdict changes. Exit status 1 if the two ends agree."""
    from ... import catalog
    from ...base.terminal import notice, printable
    from ...records import EVIDENCE, to_json
    from ...running.plan import Plan
    from ...upgrades.bisection import bisect_releases, in_words

    known = catalog.load(cases)
    plan = Plan(Options.among(locals()), known, catalog.runnable([catalog.find(known, case_id)]))
    package, target = package or plan.framework.name, plan.target
    found = bisect_releases(plan, package, first, last)
    print(to_json(found).rstrip() if as_json else printable(in_words(found, package)))
    if target.only_traces:
        notice(f"tpu-trace: {EVIDENCE['tpu-trace']}.")
    raise typer.Exit(0 if found.first_new else 1)


def report(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Results files or baselines.")],
    out: Out = _DEFAULT_OUT,
    cases: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Your own case files, so that the page has their causes and fixes."),
    ] = None,
) -> None:
    """Make one matrix, cases by environments, from results files."""
    from ... import catalog
    from ...base.files import require_writable
    from ...base.terminal import notice
    from ...records import read_results
    from ...records.changes import require_usable
    from ...report.matrix import write_matrix

    runs = {path: read_results(path) for path in files}
    for path, run in runs.items():
        require_usable(run, path)
    require_writable(out)
    write_matrix(out, list(runs.values()), [*catalog.load(), *(catalog.load(cases) if cases else ())])
    notice(f"Matrix: {out / 'index.html'}")


def matrix(
    versions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VERSION]...", help="Default: those with locks that can run on the device."),
    ] = None,
    family: options.Families = None,
    cases: options.Cases = None,
    framework: options.Framework = None,
    of_jax: options.OfJax = False,
    device: options.DeviceOrDefault = None,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    pins: options.With = None,
    out: Out = _DEFAULT_OUT,
    baseline: options.Baseline = None,
    accept: options.Accept = False,
) -> None:
    """Run the cases on several versions of TensorFlow or JAX.

    An earlier matrix, and with --accept the baselines, are replaced only when every version has finished.
    """
    from ...base.errors import TpucasesError
    from ...base.terminal import notice, printable
    from ...report.summary import Summary
    from ...running.grading import announce
    from ...running.plan import Plan
    from ...upgrades.versions import run_versions

    if accept and baseline and baseline.suffix == ".json":
        raise TpucasesError("Each version has a baseline of its own, so --baseline must be a folder here.")
    plan = Plan.of(Options.among(locals()), families=family)
    too_old, is_virtual = plan.framework.oldest_for_virtual_tpu.refusal, plan.target.device == "virtual-tpu"
    versions = versions or [one for one in plan.framework.releases.locked() if not (is_virtual and too_old(one))]
    status, columns, unheld, absences = 0, [], [], list[str]()
    for results in run_versions(plan, versions):
        print(printable(f"{results.environment}: {Summary.of(results.results)}"), flush=True)
        columns.append(results)
    for results in columns:
        notice(f"{results.environment}:")
        try:
            plan.require_named_baseline(results.environment, results.by_case())
            recorded = plan.settle_baseline(results)
        except TpucasesError as error:  # the other columns are still worth having
            notice(str(error))
            status, recorded = 2, None
        status = max(status, announce(results, recorded))
        unheld += [] if recorded else [results.environment.version]
        absences += filter(None, [results.compiler_absence()])
    notice(f"Matrix: {out / 'index.html'}")
    if unheld:
        notice(f"No baseline matches {', '.join(unheld)}, so those verdicts were compared with none.")
    for absence in dict.fromkeys(absences):
        notice(absence)
    raise typer.Exit(status)


COMMANDS = {"bisect": bisect, "report": report, "matrix": matrix}
