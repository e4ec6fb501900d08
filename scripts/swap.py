"""Show that no proof is vacuous: with `broken` and `fixed` swapped, both verdicts of a proven case must change."""

import argparse
import dataclasses
import sys
import tempfile
from pathlib import Path

from tpucases import catalog
from tpucases.running.options import Options
from tpucases.running.plan import Plan
from tpucases.running.runner import Runner


def verdicts(runner: Runner, case: catalog.Case) -> list[str]:
    return [runner.run(case, check).verdict for check in case.checks]


def swapped(case: catalog.Case, folder: Path) -> catalog.Case:
    """A copy of the case, among links to all that lies beside it: the files that it imports, and its data."""
    path = folder / case.id / case.path.name
    path.parent.mkdir()
    for neighbour in set(case.path.parent.iterdir()) - {case.path}:
        path.with_name(neighbour.name).symlink_to(neighbour)
    path.write_text(f"{case.source}\nbroken, fixed = fixed, broken\n", encoding="utf-8")
    return dataclasses.replace(case, path=path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ID")
    parser.add_argument("--cases", type=Path)
    for flag in ("--device", "--framework", "--tf", "--jax"):
        parser.add_argument(flag)
    parser.add_argument("--with", dest="pins", action="append")
    parser.add_argument("--no-compiler", action="store_true")
    arguments = parser.parse_args()
    plan = Plan.of(Options.among(vars(arguments)), arguments.names)
    proven = changed = 0
    with (
        Runner(plan.python(), plan.target, framework=plan.framework) as runner,
        tempfile.TemporaryDirectory() as folder,
    ):
        for case in catalog.runnable(plan.cases):
            if not case.guard and verdicts(runner, case) == ["reproduced", "works"]:
                after = verdicts(runner, swapped(case, Path(folder)))
                proven += 1
                changed += after == ["not-reproduced", "fails"]
                print(f"{case.id}, swapped: {', '.join(after)}", flush=True)
    print(f"Both verdicts changed in {changed} of {proven} proven cases.")
    return 0 if 0 < proven == changed else 1


if __name__ == "__main__":
    sys.exit(main())
