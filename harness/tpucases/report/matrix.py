"""The matrix: many runs on one page. Each framework has a table of its cases by its environments."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from packaging.version import Version

from ..base.files import write_atomically
from ..base.terminal import printable
from ..catalog import CHECKS, Case
from ..environments.releases import parse_version
from ..records import EVIDENCE, Result, Results
from ..records.changes import FAILING, KINDS, Status, kind_of_change, status
from ..records.error_text import same_message
from .links import error_patterns, with_those_named
from .rendering import render
from .summary import NOT_RUN, VERDICTS, Summary, evidence_in, state_of

# The cells that hold no verdict on today's case, and so count in no total.
GAPS = {"missing": "never run", "changed": "changed since"}


@dataclass(frozen=True)
class Column:
    run: Results
    label: str  # the version, and what tells it from other runs of that version
    device: str  # empty if the label has it
    changed: frozenset[str]  # the cases that were edited after their rows were recorded

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.label, self.device]))

    @property
    def key(self) -> str:
        """Its name in the page's address."""
        return re.sub(r",? ", "-", self.name)

    @functools.cached_property
    def current(self) -> list[Result]:
        """The rows that count."""
        return [result for result in self.run.results if result.case not in self.changed]

    @functools.cached_property
    def summary(self) -> Summary:
        return Summary.of(self.current)

    @functools.cached_property
    def dates(self) -> str:
        days = sorted({self.run.date_of(result) for result in self.current} - {""})
        return " to ".join(dict.fromkeys([*days[:1], *days[-1:]]))


@dataclass(frozen=True)
class Row:
    case: str
    family: str
    title: str
    cells: list[Result | None]
    states: list[str]
    differs: bool  # among the cells that ran


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]


def write_matrix(folder: Path, runs: Sequence[Results], cases: Sequence[Case]) -> None:
    """`cases` gives the causes and fixes."""
    write_atomically(matrix_pages(folder, runs, cases))


def matrix_pages(folder: Path, runs: Sequence[Results], cases: Sequence[Case]) -> dict[Path, str]:
    context = matrix_context(runs, cases)
    ids = [*(row.case for table in context["tables"] for row in table.rows), *context["documented_only"]]
    about = with_those_named(ids, {case.id: case for case in cases})
    details = {**_details(context["tables"]), "patterns": error_patterns(about.values())}
    page = render("matrix.html", details=details, cases=about, **context)
    return {folder / "index.html": page, folder / "report.md": render("matrix.md", **context)}


def matrix_context(runs: Sequence[Results], cases: Sequence[Case] = ()) -> dict[str, Any]:
    """A row of one of `cases` is held against its code of today."""
    known = {case.id: case for case in cases}
    runs = sorted(runs, key=_column_order)
    frameworks = itertools.groupby(runs, lambda run: run.environment.title)
    tables = [_table(title, labelled(list(members), known)) for title, members in frameworks]
    with_rows = {row.case for table in tables for row in table.rows}
    return {
        "tables": tables,
        "by_device": [part for table in tables for part in _by_device(table, known)],
        "documented_only": sorted({case for run in runs for case in run.documented_only} - with_rows),
        "evidence": evidence_in(runs),
        "GAPS": GAPS,
    }


def labelled(runs: Sequence[Results], cases: Mapping[str, Case]) -> list[Column]:
    """A column for each run, named so that no two read the same."""
    columns, taken = [], Counter[str]()
    for run in runs:
        environment, facts = run.environment, _facts(run)
        alike = [_facts(other) for other in runs if other.environment.version == environment.version]
        telling = {}
        for name in dict.fromkeys(name for other in alike for name in other):
            same = [other for other in alike if other.get(name) == facts.get(name)]
            if len(same) < len(alike):
                telling[name], alike = facts.get(name, f"no {name}"), same
        title = "TF" if environment.tensorflow else environment.title
        label = ", ".join([f"{title} {environment.version}", *telling.values()])
        taken[label] += 1
        label += f", run {taken[label]}" if taken[label] > 1 else ""
        changed = frozenset(result.case for result in run.results if result.is_outdated(cases.get(result.case)))
        columns.append(Column(run, label, "" if "device" in telling else environment.target, changed))
    return columns


def _facts(run: Results) -> dict[str, str]:
    """What can tell one run from another, the most telling first."""
    environment = run.environment
    versions = {"Keras": environment.keras, **environment.packages, "Python": environment.python}
    return {
        "device": environment.target,
        **{name: f"{name} {version}" for name, version in versions.items() if version},
        **{name: f"{name}={value}" for name, value in environment.variables.items()},
        **{name: value for name, value in {"platform": environment.platform, "date": run.date}.items() if value},
    }


def _column_order(run: Results) -> tuple[bool, str, str, list[Version], list[Version], str]:
    environment = run.environment
    packages = [version for _, version in sorted(environment.packages.items())]
    others = _versions(environment.python, *packages)
    return not environment.tensorflow, environment.framework, environment.target, _release(run), others, run.date


def _release(run: Results) -> list[Version]:
    return _versions(run.environment.version, run.environment.keras)


def _versions(*texts: str | None) -> list[Version]:
    return [parse_version(text or "") or Version("0") for text in texts]


def _table(title: str, columns: list[Column], others: Sequence[Row] = ()) -> Table:
    """`others` are rows that it has too, even if none of its own columns holds them."""
    results = [column.run.by_case() for column in columns]
    described: dict[str, Row | Result] = {row.case: row for row in others}
    described.update({case: result for column in results for case, result in column.items()})
    rows = []
    for result in sorted(described.values(), key=lambda result: (result.family, result.case)):
        cells = [column.get(result.case) for column in results]
        states = [_state(cell, column) for cell, column in zip(cells, columns, strict=True)]
        differs = len(set(states) - {*NOT_RUN, *GAPS}) > 1
        rows.append(Row(result.case, result.family or "other", result.title, cells, states, differs))
    return Table(title, columns, rows)


def _state(cell: Result | None, column: Column) -> str:
    return "missing" if cell is None else "changed" if cell.case in column.changed else state_of(cell)


def _by_device(table: Table, cases: Mapping[str, Case]) -> list[Table]:
    """For Markdown, which cannot filter: a table for each device, less the cases that were skipped there."""
    parts = []
    for target, columns in itertools.groupby(table.columns, lambda column: column.run.environment.target):
        part = _table(f"{table.title} on {target}", labelled([column.run for column in columns], cases), table.rows)
        ran = [row for row in part.rows if set(row.states) - {"missing"} != {"skipped"}]
        parts.append(Table(part.title, part.columns, ran))
    return parts


def _details(tables: Sequence[Table]) -> dict[str, Any]:
    """What the page's script works from. Most cells of a row are alike, so each is stored once and has a number."""
    distinct: dict[tuple[object, ...], int] = {}

    def numbers(row: Row) -> list[int | None]:
        messages: list[str] = []
        return [
            distinct.setdefault((cell.evidence, printable(cell.date), *_checks(cell, messages)), len(distinct))
            if cell
            else None
            for cell in row.cells
        ]

    laid_out = [
        {
            "columns": [
                {
                    "key": printable(column.key),
                    "name": printable(column.name),
                    "rank": rank,
                    "device": column.run.environment.evidence,
                    "environment": printable(str(column.run.environment)),
                    "date": printable(column.run.date),
                }
                for column, rank in zip(table.columns, _ranks(table.columns), strict=True)
            ],
            "rows": list(map(numbers, table.rows)),
        }
        for table in tables
    ]
    statuses = get_args(Status)
    return {
        "tables": laid_out,
        "cells": list(distinct),
        "evidence": EVIDENCE,
        "verdicts": {verdict: look._asdict() for verdict, look in VERDICTS.items()},
        # `compare`'s own rules, as a table, so that the page cannot disagree with it.
        "changes": {
            f"{check} {old} {new}": kind
            for check, old, new in itertools.product(CHECKS, statuses, statuses)
            if (kind := kind_of_change(check, old, new))
        },
        "kinds": KINDS,
    }


def _ranks(columns: Sequence[Column]) -> list[int]:
    """Each column's number, if they stood from the oldest release to the newest, whatever their devices."""
    oldest_first = sorted(range(len(columns)), key=lambda place: _release(columns[place].run))
    return [oldest_first.index(place) for place in range(len(columns))]


def _checks(cell: Result, messages: list[str]) -> list[tuple[str, str, Status, int]]:
    """Each check's verdict, what was seen, its status, and a number that is the same for the same message."""
    found = []
    for check in CHECKS:
        (verdict, seen), how, number = cell.verdict_and_seen(check), status(cell, check), 0
        if seen and how in FAILING:
            number = next((n for n, one in enumerate(messages, 1) if same_message(one, seen)), len(messages) + 1)
            if number > len(messages):
                messages.append(seen)
        found.append((verdict, printable(seen), how, number))
    return found
