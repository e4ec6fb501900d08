"""`tpucases compare` and `tpucases upgrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ...base.errors import TpucasesError
from ...running.options import Options
from .. import options

if TYPE_CHECKING:
    from ...records import Results
    from ...records.changes import Comparison
    from ...upgrades.scripts import ScriptComparison

Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, as for a pull request.")]


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A results file, or a folder with a results.json.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, from after the change.")],
    cases: Annotated[
        Path | None, typer.Option("--cases", metavar="DIR", help="Compare only the cases that are in this folder.")
    ] = None,
    as_json: options.Json = False,
    markdown: Markdown = False,
) -> None:
    """Name each change between two results files. Exit status 1 if something got worse."""
    import msgspec

    from ... import catalog
    from ...records import read_results

    _require_one_format(as_json, markdown)
    sides = [(str(path), read_results(path)) for path in (old, new)]
    if cases:
        ids = {case.id for case in catalog.load(cases)}
        sides = [
            (name, msgspec.structs.replace(run, results=[result for result in run.results if result.case in ids]))
            for name, run in sides
        ]
        for name, run in sides:
            if not run.results:
                raise TpucasesError(f"{name} holds none of the cases in {cases}. Run them with `tpucases run --cases`.")
    _conclude(sides, as_json, markdown)


def upgrade(
    old: Annotated[str, typer.Argument(metavar="FROM", help="The version of TensorFlow or JAX that you have.")],
    new: Annotated[str, typer.Argument(metavar="TO", help="The one that you want.")],
    names: options.Names = None,
    family: options.Families = None,
    cases: options.Cases = None,
    framework: options.Framework = None,
    of_jax: options.OfJax = False,
    device: options.DeviceOrDefault = None,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    tpu: options.Tpu = "local",
    pins: options.With = None,
    script: Annotated[
        Path | None,
        typer.Option(
            "--script",
            metavar="SCRIPT",
            help="Rehearse this in place of the cases. Its arguments go after --.",
        ),
    ] = None,
    steps: options.Steps = 3,
    budget: options.Budget = None,
    preempt: Annotated[
        bool, typer.Option("--preempt", help="With --script: also save on FROM, kill the job, and resume on TO.")
    ] = False,
    stand_in: options.StandIn = False,
    maps: options.Maps = None,
    offline: options.Offline = False,
    network: options.Network = False,
    credentials: options.Credentials = False,
    unprotected: Annotated[bool, typer.Option("--unprotected", hidden=True)] = False,  # it says what to do instead
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep both sides' results, and their pages, in this folder.")
    ] = None,
    as_json: options.Json = False,
    markdown: Markdown = False,
) -> None:
    """Run the cases or your script on two versions, and name each change. Exit status 1 if something got worse."""
    from ...running.plan import Plan, framework_for
    from ...upgrades.versions import run_versions

    _require_one_format(as_json, markdown)
    if of_jax:
        framework = framework_for(Options.among(locals()))[0].name
    if script:
        from ...rehearsal.request import Request
        from ...upgrades.scripts import rehearse_on_both

        if family or cases or tpu != "local" or device not in (None, "virtual-tpu"):
            raise TpucasesError("--script runs on the virtual TPU: leave out --family, --cases, --device and --tpu.")
        request = options.request_from(locals(), Request)
        _print(rehearse_on_both(script, names or (), (old, new), framework, out, request), as_json, markdown)
    if stand_in or maps or credentials or preempt:
        flags = "--stand-in, --map, --credentials and --preempt"
        raise TpucasesError(f"{flags} are for a script. Add --script, or leave them out.")
    plan = Plan.of(Options.among(locals()), names, family)
    runs = run_versions(plan, [old, new])
    _conclude([(f"{plan.framework.title} {run.environment.version}", run) for run in runs], as_json, markdown)


def _require_one_format(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise TpucasesError("Choose one of --json and --markdown.")


def _conclude(sides: "list[tuple[str, Results]]", as_json: bool, markdown: bool) -> None:
    from ...records import changes

    for name, results in sides:
        changes.require_usable(results, name)
    _print(changes.compare(sides[0][1], sides[1][1]), as_json, markdown)


def _print(comparison: "Comparison | ScriptComparison", as_json: bool, markdown: bool) -> NoReturn:
    from ...records import to_json
    from ...upgrades.display import as_markdown, as_text

    print(to_json(comparison) if as_json else as_markdown(comparison) if markdown else as_text(comparison), end="")
    raise typer.Exit(comparison.status)


COMMANDS = {"compare": compare, "upgrade": upgrade}
