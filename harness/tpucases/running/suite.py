"""Run many cases in one environment, and gather their results."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from .. import __version__
from ..base.terminal import notice
from ..catalog import Case, Check, runnable
from ..environments.building import require_intact
from ..frameworks import TENSORFLOW, Framework, cases_for
from ..machine import Target
from ..records import Environment, Outcome, Results
from ..records.baselines import applying
from ..records.verdicts import result_of
from .runner import Runner
from .schedule import Durations, choose_jobs

Outcomes = Mapping[tuple[str, Check], Outcome]


def run_cases(
    cases: Sequence[Case],
    python: Path,
    target: Target,
    say: Callable[[str], None] = notice,
    jobs: int | None = None,
    framework: Framework = TENSORFLOW,
    named_baseline: Path | None = None,
    started: Callable[[Runner], None] = lambda _: None,
) -> Results:
    """`started` may refuse the environment, before a run is spent on it."""
    cases = cases_for(framework, cases)
    to_run, durations, jobs = runnable(cases), Durations(target), choose_jobs(jobs, target)
    checks = [(case, check) for case in to_run for check in case.checks]
    outcomes: dict[tuple[str, Check], Outcome] = {}
    say(f"Starting {framework.title}...")
    # The threads only wait: the supervisor forks each check. This pool drops what is queued when it is interrupted.
    with Runner(python, target, framework=framework) as runner, ThreadPool(jobs) as pool:
        say(str(runner.environment))
        started(runner)
        if named_baseline:  # now, before a run is spent on one that does not apply
            applying(named_baseline, runner.environment, [case.id for case in to_run])
        ordered, done = durations.longest_first(checks) if jobs > 1 else checks, 0
        for case, check, outcome in pool.imap_unordered(lambda item: (*item, runner.run(*item)), ordered):
            outcomes[case.id, check] = outcome
            both = [outcomes[case.id, one] for one in case.checks if (case.id, one) in outcomes]
            if len(both) == len(case.checks):
                done, seconds = done + 1, sum(one.observation.seconds for one in both)
                say(f"[{done}/{len(to_run)}] {case.id}: {', '.join(one.verdict for one in both)} ({seconds:.1f} s)")
    require_intact(python)
    durations.record({key: outcome.observation.seconds for key, outcome in outcomes.items()})
    return gather(cases, runner.environment, outcomes)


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
