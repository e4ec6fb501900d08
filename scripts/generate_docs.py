"""Write the pages that derive from the case files and the recorded runs. With --check, fail if any is stale."""

import re
import sys
from pathlib import Path

from tpucases import catalog
from tpucases.base.files import write_atomically
from tpucases.records import baselines
from tpucases.report.matrix import Table, matrix_context
from tpucases.report.rendering import render

ROOT = Path(__file__).resolve().parents[1]
CATALOGUE_PAGES = ROOT / "docs" / "catalogue"
HARDWARE = ROOT / "reports" / "hardware"  # runs that are shown, and that no later run is held to


def _filled(page: Path, mark: str, text: str) -> str:
    """The page, with `text` between its comments `<!-- mark -->` and `<!-- /mark -->`."""
    before, _, after = re.split(rf"<!-- /?{mark} -->", page.read_text(encoding="utf-8"))
    return f"{before}<!-- {mark} -->\n\n{text.strip()}\n\n<!-- /{mark} -->{after}"


def _two_totals(tables: list[Table]) -> str:
    """Each case counts once, whichever baselines prove its code of today."""
    proven: dict[bool, set[str]] = {False: set(), True: set()}
    for column in (column for table in tables for column in table.columns):
        proven[column.run.environment.needs_libtpu] |= {result.case for result in column.current if result.proven}
    return (
        f"**{len(proven[False])} cases are proven without the TPU compiler, and {len(proven[True] - proven[False])} "
        f"more only with it**, of {sum(len(table.rows) for table in tables)} that have code."
    )


def pages() -> dict[Path, str]:
    cases = catalog.load()
    related = {case.id: catalog.related(cases, case) for case in cases}
    found = {CATALOGUE_PAGES / "README.md": render("catalogue.md", cases=cases)}
    links = {case.id: f"{case.family}.md#{case.id}" for case in cases}
    for family in sorted({case.family for case in cases}):
        members = catalog.select(cases, families=[family])
        page = render("family.md", family=family, cases=members, related=related, links=links)
        found[CATALOGUE_PAGES / f"{family}.md"] = page
    context = matrix_context([*baselines.read_all().values(), *baselines.read_all(HARDWARE).values()], cases)
    matrix = render("matrix.md", **context)
    found[ROOT / "reports" / "compatibility.md"] = f"<!-- Generated from recorded runs by `make docs`. -->\n{matrix}"
    readme, status = ROOT / "README.md", ROOT / "docs" / "status.md"
    headline = _two_totals(context["tables"])
    found[readme] = _filled(readme, "headline", headline)
    found[status] = _filled(status, "totals", f"{headline}\n\n{render('totals.md', **context)}")
    return found


def main(check: bool) -> int:
    wanted = pages()
    stale = {path: text for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text}
    orphans = set(CATALOGUE_PAGES.glob("*.md")) - set(wanted)
    if check:
        for path in [*stale, *orphans]:
            print(f"{path.relative_to(ROOT)} is stale. Run `make docs`.", file=sys.stderr)
        return 1 if stale or orphans else 0
    write_atomically(stale)
    for path in orphans:
        path.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv[1:]))
