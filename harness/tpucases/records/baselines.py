"""Baselines: the verdicts recorded for an environment."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..base.errors import TpucasesError
from ..base.files import BASELINES, require_writable, write_atomically
from ..base.terminal import notice
from ..catalog import CHECKS, load, runnable
from .results import Environment, Result, Results, read_results, some, to_json

# With the framework, Keras, the device and the platform, these decide the verdicts.
# The patch level of Python or NumPy does not.
_DECIDING_PACKAGES = ("tf-keras", "tensorflow-addons", "tensorflow-tpu", "libtpu", "jaxlib", "orbax-checkpoint")


@dataclass(frozen=True)
class Baseline:
    path: Path
    results: dict[str, Result]
    environment: Environment


def location(given: Path | None, own_cases: bool, accepting: bool) -> Path | None:
    """Where to look: at `--baseline`, else among the catalogue's own baselines unless other cases are run.

    A place that cannot serve is refused now, before a run is spent on it.
    """
    place = given or (None if own_cases else BASELINES)
    if accepting:
        if place is None:
            raise TpucasesError("--accept needs --baseline PATH: the file or folder for your own cases' verdicts.")
        require_writable(_folder_of(place))
    if given and (given.exists() or not accepting):
        read_all(given)
    return place


def read_all(place: Path = BASELINES) -> dict[Path, Results]:
    if not place.exists():
        raise TpucasesError(f"There is no baseline at {place}. Add --accept to record one there.")
    return {path: read_results(path) for path in (sorted(place.glob("*.json")) if place.is_dir() else [place])}


def matching(place: Path | None, environment: Environment) -> Baseline | None:
    """A file is always used, so that it can hold an upgrade to account. In a folder, the environment must match."""
    for path, results in (read_all(place) if place else {}).items():
        if path == place or not _differences(results.environment, environment):
            return Baseline(path, results.by_case(), results.environment)
    return None


def applying(place: Path, environment: Environment, cases: Collection[str]) -> Baseline:
    """The baseline at a place that the user named. A run that it does not apply to would be held to nothing."""
    baseline = matching(place, environment)
    if baseline is None:
        others = {path.name: _differences(run.environment, environment) for path, run in read_all(place).items()}
        nearest = min(others, key=lambda name: len(others[name]), default=None)
        detail = f"The nearest, {nearest}, has {'; '.join(others[nearest])}." if nearest else "It holds none."
        raise TpucasesError(f"No baseline in {place} matches {environment}. {detail} Add --accept to record one.")
    if not any(case in baseline.results for case in cases):
        raise TpucasesError(
            f"The baseline {baseline.path} holds none of this run's cases. Add --accept to record them."
        )
    return baseline


def accept(results: Results, place: Path, every: Collection[str] = (), say: Callable[[str], None] = notice) -> Path:
    """Record these verdicts. Cases that were not run keep their entries.

    `every` is the ids of all the cases that there are to run. If all of them ran, the entries of any others go.
    """
    if failed := [result.case for result in results.results if "error" in (result.broken, result.fixed)]:
        raise TpucasesError(f"No baseline was written: the harness or the environment failed on {', '.join(failed)}.")
    if results.environment.compiler == "stand-in":
        raise TpucasesError("No baseline was written: a fake compiler answered in place of the TPU's.")
    whole = {result.case for result in results.results if not any(map(result.left_out, CHECKS))}
    with _sole_writer(place):
        old = matching(place, results.environment) if place.exists() else None
        path = old.path if old else _new_path(place, results.environment)
        before = read_results(path) if old else Results(results.format, results.environment, [])
        entries = before.by_case()
        # A run that shares no case with the baseline is of another folder's cases, and says nothing of these.
        full = bool(every) and whole >= set(every) and not whole.isdisjoint(entries)
        gone = sorted(set(entries) - whole - _of_the_catalogue(path)) if full else []
        if differences := _differences(before.environment, results.environment):
            _require_nothing_lost(path, before.environment, differences, sorted(set(entries) - whole - set(gone)))
            say(f"Replaced the verdicts of {before.environment}.")
        for result in results.results:
            if result.case in whole or result.case in entries:
                entries[result.case] = _entry(result, entries.get(result.case), results.date)
            else:
                say(f"Not recorded, as only one of its checks ran: {result.case}")
        kept = sorted((one for one in entries.values() if one.case not in gone), key=lambda one: (one.family, one.case))
        documented = {*results.documented_only, *(() if full else before.documented_only)} - {one.case for one in kept}
        # Rows that have no date of their own go by the file's, which therefore moves only when all of them do.
        date = results.date if all(one.case in whole for one in kept) else before.date
        merged = msgspec.structs.replace(
            results, results=kept, documented_only=sorted(documented), date=date, stopped_early=False
        )
        write_atomically({path: to_json(merged)})
    if gone:
        say(f"Pruned from the baseline, as they are no longer cases that run: {', '.join(gone)}")
    return path


@contextlib.contextmanager
def _sole_writer(place: Path) -> Iterator[None]:
    """The folder itself is locked, so that no lock file is left among the baselines."""
    folder = _folder_of(place)
    require_writable(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _folder_of(place: Path) -> Path:
    return place.parent if place.is_file() or place.suffix == ".json" else place


def _of_the_catalogue(path: Path) -> set[str]:
    """A run of other cases, or of one family's folder, must not prune the catalogue from its own baselines."""
    return {case.id for case in runnable(load())} if path.parent.resolve() == BASELINES.resolve() else set()


def _require_nothing_lost(path: Path, recorded_on: Environment, differences: list[str], lost: list[str]) -> None:
    if lost:
        raise TpucasesError(
            f"No baseline was written: {path} is from {recorded_on}, and recording this run there would lose "
            f"{some(lost)}. It has {differences[0]}. Run all of its cases to replace it, or give --baseline a folder "
            "or a new file."
        )


def _entry(result: Result, old: Result | None, date: str) -> Result:
    """A check that was left out keeps its old verdict, and a row is as old as its older half."""
    kept = {
        field: getattr(old, field)
        for check in filter(result.left_out, CHECKS)
        for field in (check, f"{check}_seen", "evidence", "date", "digest")
    }
    fields = {"date": result.date or date, **kept}
    return msgspec.structs.replace(result, broken_observation=None, fixed_observation=None, **fields)


def file_name(environment: Environment) -> str:
    prefix = "tf" if environment.tensorflow else environment.framework
    return f"{prefix}-{environment.version}-{environment.target.replace(' ', '-')}.json"


def _new_path(place: Path, environment: Environment) -> Path:
    if place.suffix == ".json":
        return place
    path = place / file_name(environment)
    plain, number = path.stem, 1
    while path.exists():  # the same framework and device, with other packages or on another platform
        number += 1
        path = path.with_name(f"{plain}-{number}.json")
    return path


def _identity(environment: Environment) -> dict[str, str | None]:
    return {
        environment.title: environment.version,
        "Keras": environment.keras,
        "the device": environment.target,
        "the platform": environment.platform,
        "the compiler": "a fake one" if environment.compiler == "stand-in" else None,
        **{name: environment.packages.get(name) for name in _DECIDING_PACKAGES},
    }


def _differences(recorded: Environment, now: Environment) -> list[str]:
    theirs, ours = _identity(recorded), _identity(now)
    if not (recorded.platform and now.platform):  # the field is optional, and a file without it holds anywhere
        theirs["the platform"] = ours["the platform"]
    return [
        f"{name} {theirs.get(name) or 'absent'}, not {ours.get(name) or 'absent'}"
        for name in {**theirs, **ours}
        if theirs.get(name) != ours.get(name)
    ]
