"""`tpucases bisect`."""

from typing import Annotated

import typer

from .. import options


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
    device: options.StandIn = None,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    pins: options.With = None,
    as_json: options.Json = False,
) -> None:
    """Find the first release at which a case's verdict changes. Exit status 1 if the two ends agree."""
    from ... import catalog
    from ...base.terminal import notice, printable
    from ...frameworks import cases_for, choose_framework
    from ...machine import choose_target
    from ...records import EVIDENCE, to_json
    from ...upgrades.bisection import bisect_releases, in_words

    (case,) = catalog.runnable([catalog.find(catalog.load(cases), case_id)])
    chosen, version = choose_framework(framework, {"tf": tf, "jax": jax}, [case])
    cases_for(chosen, [case])
    package = package or chosen.name
    target = choose_target(device or chosen.default_device, chip=chip, cores=cores, compiler=not no_compiler)
    found = bisect_releases(case, package, first, last, version, pins or (), target, chosen)
    print(to_json(found).rstrip() if as_json else printable(in_words(found, package)))
    if target.only_traces:
        notice(f"tpu-trace: {EVIDENCE['tpu-trace']}.")
    raise typer.Exit(0 if found.first_new else 1)


COMMANDS = {"bisect": bisect}
