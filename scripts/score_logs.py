"""Score `explain` on a folder of labelled logs: `python scripts/score_logs.py FOLDER`.

The folder's expected.tsv has the columns `file`, `cases` and perhaps `stage`. Each lists, with commas, the answers that
are right. `-` means that no case fits, or that the text shows no stage. The `cases` of a look-alike are `none`.
"""

import argparse
import csv
import sys
from pathlib import Path

from tpucases.base.errors import TpucasesError
from tpucases.explanation import explain_stream

RIGHT, NAMED = "answers that name a case, and are right", "reports that have a case, and get it"
STAGED, LEFT_ALONE = "texts that show a stage, and get it", "look-alikes that match nothing"
AIMS = {RIGHT: 0.9, NAMED: 0.7, STAGED: 0.85, LEFT_ALONE: 1.0}


def outcomes(folder: Path) -> dict[str, list[bool]]:
    """For each figure, whether each log that counts towards it came out right."""
    with (folder / "expected.tsv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    if not rows or not all(row.get("file") and row.get("cases") for row in rows):
        raise TpucasesError(f"{folder / 'expected.tsv'} needs the columns `file` and `cases`, filled in on every row.")
    found: dict[str, list[bool]] = {figure: [] for figure in AIMS}
    for row in rows:
        with (folder / row["file"]).open("rb") as log:
            answer = explain_stream(log, row["file"])
        first = answer.matches[0].case if answer else None
        cases, stages = ((row.get(column) or "-").replace(" ", "").split(",") for column in ("cases", "stage"))
        judged = {
            RIGHT: first in cases if first else None,
            NAMED: None if cases in (["-"], ["none"]) else first in cases,
            STAGED: None if stages == ["-"] else answer.stage in stages,
            LEFT_ALONE: not first if cases == ["none"] else None,
        }
        for figure, is_right in judged.items():
            found[figure] += [] if is_right is None else [is_right]
        if False in judged.values():
            print(f"{row['file']}: expected {row['cases']} at {','.join(stages)}, got {first} at {answer.stage}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Exits 1 if a figure falls short of its aim.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--named", type=float, default=AIMS[NAMED], metavar="SHARE", help=f"the aim for {NAMED}")
    arguments = parser.parse_args()
    try:
        found = outcomes(arguments.folder)
    except (OSError, TpucasesError) as error:
        parser.error(str(error))
    aims = AIMS | {NAMED: arguments.named}
    for figure, each in found.items():
        share = f"{sum(each)} of {len(each)} ({sum(each) / len(each):.0%})" if each else "none to score"
        print(f"{figure}: {share}; the aim is {aims[figure]:.0%}")
    sys.exit(any(sum(each) < aims[figure] * len(each) for figure, each in found.items()))


if __name__ == "__main__":
    main()
