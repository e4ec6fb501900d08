"""Run many cases in one environment, several checks at once, and gather their results."""

import contextlib
import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import msgspec
import psutil

from .. import __version__
from ..base.errors import TpucasesError
from ..base.files import cache_folder, write_atomically
from ..base.terminal import notice
from ..catalog import Case, Check, runnable
from ..environments.building import require_intact
from ..machine import Target
from ..records.results import Environment, Outcome, Results
from ..records.verdicts import result_of
from .plan import Plan
from .runner import Runner

Outcomes = Mapping[tuple[str, Check], Outcome]


_BYTES_A_CHECK = 2**30
# For a check that has never run here: the seconds that these words in its file suggest.
_SLOW_WORDS = {"rig.python(": 10, "ENV =": 2, "rig.suspend(": 8, "rig.deadline(": 5, "replicas=": 4, ".fit(": 2}


def run_cases(
    plan: Plan,
    python: Path,
    started: Callable[[Runner], None],
    say: Callable[[str], None] = notice,
    jobs: int | None = None,
) -> Results:
    """`started` may refuse the environment, before a run is spent on it."""
    target, framework = plan.target, plan.framework
    to_run, durations, jobs = runnable(plan.cases), Durations(target), choose_jobs(jobs, target)
    checks = [(case, check) for case in to_run for check in case.checks]
    outcomes: dict[tuple[str, Check], Outcome] = {}
    say(f"Starting {framework.title}...")
    # The threads only wait: the supervisor forks each check. This pool drops what is queued when it is interrupted.
    with Runner(python, target, framework=framework) as runner, ThreadPool(jobs) as pool:
        say(str(runner.environment))
        started(runner)
        ordered, done = durations.longest_first(checks) if jobs > 1 else checks, 0
        for case, check, outcome in pool.imap_unordered(lambda item: (*item, runner.run(*item)), ordered):
            outcomes[case.id, check] = outcome
            both = [outcomes[case.id, one] for one in case.checks if (case.id, one) in outcomes]
            if len(both) == len(case.checks):
                done, seconds = done + 1, sum(one.observation.seconds for one in both)
                say(f"[{done}/{len(to_run)}] {case.id}: {', '.join(one.verdict for one in both)} ({seconds:.1f} s)")
    require_intact(python)
    durations.record({key: outcome.observation.seconds for key, outcome in outcomes.items()})
    return gather(plan.cases, runner.environment, outcomes)


def gather(cases: Sequence[Case], environment: Environment, outcomes: Outcomes) -> Results:
    pairs = [(case, outcomes.get((case.id, "broken")), outcomes.get((case.id, "fixed"))) for case in cases]
    today = datetime.datetime.now(datetime.timezone.utc).date().isoformat()
    return Results(
        format=environment.format,
        environment=environment,
        results=[result_of(case, broken, fixed, today) for case, broken, fixed in pairs if broken or fixed],
        documented_only=[case.id for case in cases if case.documented_only],
        date=today,
        tpucases=__version__,
    )


def choose_jobs(asked: int | None, target: Target) -> int:
    """Checks on a real TPU take turns whatever this says. Those on a GPU would share its memory."""
    if asked is not None:
        return asked
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = cores * 3 // 2  # some checks mostly wait, as for a worker's time-out, and would leave a core idle
    return 1 if target.device == "gpu" else max(min(jobs, psutil.virtual_memory().available // _BYTES_A_CHECK), 1)


class Durations:
    """How long each check took when it last ran on this device."""

    def __init__(self, target: Target) -> None:
        self._path = cache_folder() / "durations" / f"{target.device}.json"
        self._seconds: dict[str, float] = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._seconds = msgspec.json.decode(self._path.read_bytes(), type=dict[str, float])

    def longest_first(self, checks: Sequence[tuple[Case, Check]]) -> list[tuple[Case, Check]]:
        """So that the run does not end with one long check beside idle cores."""

        def expected(item: tuple[Case, Check]) -> float:
            case, check = item
            guess = sum(seconds for word, seconds in _SLOW_WORDS.items() if word in case.source)
            return self._seconds.get(f"{case.id}::{check}", guess)

        return sorted(checks, key=expected, reverse=True)

    def record(self, seconds: Mapping[tuple[str, Check], float]) -> None:
        self._seconds.update({f"{case}::{check}": taken for (case, check), taken in seconds.items() if taken})
        with contextlib.suppress(TpucasesError):  # a cache that cannot be written costs only time
            write_atomically({self._path: msgspec.json.encode(self._seconds).decode()})
