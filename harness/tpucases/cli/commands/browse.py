"""`tpucases list` and `tpucases show`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...base.errors import TpucasesError
from .. import options

if TYPE_CHECKING:
    from ...catalog import Case


def list_cases(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="A family, or words that a case must hold.")
    ] = None,
    family: options.Families = None,
    cases: options.Cases = None,
    framework: options.Framework = None,
    jax: Annotated[str | None, typer.Option("--jax", hidden=True)] = None,
    as_json: options.Json = False,
) -> None:
    """List the cases: of every framework, unless one is named."""
    from rich.text import Text

    from ... import catalog
    from ...base.terminal import console, notice, printable
    from ...report.console import plain_table

    if jax:
        raise TpucasesError("Every version of JAX has the same cases, so `list` takes none. Use --framework jax.")
    found = catalog.select(catalog.load(cases), families=family or ())
    if framework:
        from ...frameworks import choose_framework

        found = catalog.of_framework(found, choose_framework(framework, {})[0].name)
    in_family = [case for case in found if words == [case.family]]
    found = in_family or catalog.search(found, words or ())
    if as_json:
        print(json.dumps(list(map(_described, found)), indent=1))
        return
    if not found:
        notice("No case holds those words. For an error message, try `tpucases explain`.")
    for heading, documented_only in [("case", False), ("documented only", True)]:
        table = plain_table(heading, "family", "title")
        table.columns[0].no_wrap = True
        for case in found:
            if case.documented_only == documented_only:
                table.add_row(*(Text(printable(cell)) for cell in (case.id, case.family, case.title)))
        if table.rows:
            console().print(table, "")


def show(
    case_id: options.CaseId,
    cases: options.Cases = None,
    script: Annotated[
        bool, typer.Option("--script", help="Print a standalone reproducer, to attach to a bug report.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show a case: its cause, its fix as a diff, and related cases."""
    from ... import catalog
    from ...base.terminal import console
    from ...report.console import print_case

    known = catalog.load(cases)
    case = catalog.find(known, case_id)
    related = catalog.related(known, case)
    if script:
        from ...running.reproducer import standalone_script

        print(standalone_script(case), end="")
    elif as_json:
        more = {"sections": case.sections, "diff": case.diff, "related": [other.id for other in related]}
        print(json.dumps({**_described(case), **more}, indent=1))
    else:
        print_case(console(), case, related)


def _described(case: "Case") -> dict[str, Any]:
    return {
        "id": case.id,
        "family": case.family,
        "framework": case.framework,
        "title": case.title,
        "symptom": None if case.documented_only else case.symptom.kind,
        "needs": case.needs,
        "documented_only": case.documented_only,
        "sources": case.sources,
    }


COMMANDS = {"list": list_cases, "show": show}
