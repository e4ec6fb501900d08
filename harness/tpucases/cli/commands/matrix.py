"""`tpucases report` and `tpucases matrix`."""

from pathlib import Path
from typing import Annotated

import typer

from ...base.option_help import HELP
from .. import options

Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Write the matrix, as index.html and report.md, in this folder.")
]
_DEFAULT_OUT = Path("reports/matrix")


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
    jax: options.OfJax = False,
    device: options.StandIn = None,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    pins: options.With = None,
    out: Out = _DEFAULT_OUT,
    baseline: Annotated[Path | None, typer.Option(metavar="PATH", help=HELP["baseline"])] = None,
    accept: Annotated[bool, typer.Option("--accept", help=HELP["accept"])] = False,
) -> None:
    """Run the cases on several versions of TensorFlow or JAX.

    An earlier matrix, and with --accept the baselines, are replaced only when every version has finished.
    """
    from ... import catalog
    from ...base.errors import TpucasesError
    from ...base.terminal import notice, printable
    from ...frameworks import JAX, cases_for, choose_framework
    from ...machine import choose_target
    from ...records import baselines
    from ...report.summary import Summary
    from ...running import grading
    from ...upgrades.versions import run_columns

    if accept and baseline and baseline.suffix == ".json":
        raise TpucasesError("Each version has a baseline of its own, so --baseline must be a folder here.")
    known = catalog.load(cases)
    selected = catalog.select(known, families=family or ())
    chosen, _ = choose_framework(framework, {"jax": JAX.releases.default if jax else None}, selected)
    selected = cases_for(chosen, selected, family or ())
    target = choose_target(device or chosen.default_device, chip=chip, cores=cores, compiler=not no_compiler)
    place = baselines.location(baseline, own_cases=cases is not None, accepting=accept)
    status, unheld, absences = 0, [], list[str]()
    too_old = chosen.oldest_for_virtual_tpu.refusal
    versions = versions or [
        one for one in chosen.releases.locked() if target.device != "virtual-tpu" or not too_old(one)
    ]
    columns = []
    for results in run_columns(selected, versions, pins or (), target, out, chosen):
        print(printable(f"{results.environment}: {Summary.of(results.results)}"), flush=True)
        columns.append(results)
    for results in columns:
        notice(f"{results.environment}:")
        try:
            if baseline and not accept:
                baselines.applying(baseline, results.environment, results.by_case())
            recorded = grading.settle(results, place, accept, cases=known)
        except TpucasesError as error:  # the other columns are still worth having
            notice(str(error))
            status, recorded = 2, None
        status = max(status, grading.announce(results, recorded))
        unheld += [] if recorded else [results.environment.version]
        absences += filter(None, [results.compiler_absence()])
    notice(f"Matrix: {out / 'index.html'}")
    if unheld:
        notice(f"No baseline matches {', '.join(unheld)}, so those verdicts were compared with none.")
    for absence in dict.fromkeys(absences):
        notice(absence)
    raise typer.Exit(status)


COMMANDS = {"report": report, "matrix": matrix}
