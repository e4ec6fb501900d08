"""Find the first release of a package at which a case's verdicts change."""

from collections.abc import Callable, Sequence

import msgspec

from ..base import BrokenEnvironmentError, TpucasesError, notice
from ..base.in_use import holding
from ..environments.releases import releases_between
from ..running.plan import Plan
from ..running.runner import Runner
from ..running.suite import run_cases
from .versions import refuse_overriding_pins, require_version


class SteppedOver(msgspec.Struct, frozen=True):
    version: str
    reason: str


class Bisection(msgspec.Struct, frozen=True):
    """`last_old` and `first_new` are None when the two ends agree."""

    last_old: str | None
    first_new: str | None
    old_verdict: str
    new_verdict: str
    tried: dict[str, str]
    stepped_over: list[SteppedOver]
    undecided: list[str]  # stepped over between the two, so that the change may lie in any of them


def search(versions: Sequence[str], verdict_of: Callable[[str], str]) -> Bisection:
    """`verdict_of` raises BrokenEnvironmentError for a release that gives no verdict."""
    tried: dict[str, str] = {}
    for end in (versions[0], versions[-1]):
        try:
            tried[end] = verdict_of(end)
        except BrokenEnvironmentError as error:
            raise TpucasesError(
                f"{end} gives no verdict, so it cannot be an end of the search. Choose another end, or with --tf or "
                f"--jax a version that both ends go with.\n{error}"
            ) from error
    old = tried[versions[0]]
    if tried[versions[-1]] == old:
        return Bisection(None, None, old, old, tried, [], [])
    left, stepped_over = list(versions), []
    while len(left) > 2:
        middle = len(left) // 2
        try:
            tried[left[middle]] = verdict_of(left[middle])
        except BrokenEnvironmentError as error:
            stepped_over.append(SteppedOver(left.pop(middle), str(error)))
        else:
            left = left[middle:] if tried[left[middle]] == old else left[: middle + 1]
    last_old, first_new = left
    undecided = list(versions[versions.index(last_old) + 1 : versions.index(first_new)])
    return Bisection(last_old, first_new, old, tried[first_new], tried, stepped_over, undecided)


@holding()
def bisect_releases(plan: Plan, package: str, first: str, last: str) -> Bisection:
    """The plan has one case. Its version of the framework is used while another package's releases are searched."""
    framework, fixed, pins = plan.framework, plan.version, plan.options.pins
    releases, of_framework = framework.releases, package.lower() == framework.name
    if of_framework and fixed:
        raise TpucasesError(
            f"--{releases.flag} fixes the {framework.title} version, so it goes only with another --package."
        )
    versions, named = releases_between(package, first, last), fixed
    refuse_overriding_pins(package, versions, pins)
    if not of_framework:
        refuse_overriding_pins(framework.name, [named] if named else [], pins)
        fixed = fixed or releases.default
        releases.python(version=fixed)  # a fault here is no release's
    notice(
        f"Searching {len(versions)} releases of {package}"
        + ("." if of_framework else f" on {framework.title} {fixed}.")
    )

    def verdict_of(version: str) -> str:
        base, extra = (version, []) if of_framework else (fixed, [f"{package}=={version}"])

        def started(runner: Runner) -> None:
            require_version(package, version, runner.version_of(package))
            if named:
                require_version(framework.name, named, runner.environment.version)

        try:
            (result,) = run_cases(plan, plan.python(base, extra), started, say=lambda _: None).results
            for verdict, seen in map(result.verdict_and_seen, result.checks):
                if verdict in ("skipped", "error"):
                    raise BrokenEnvironmentError(f"The case could not run: {seen}")
        except BrokenEnvironmentError:
            notice(f"{package} {version}: no verdict")
            raise
        notice(f"{package} {version}: {result.verdicts}")
        return result.verdicts

    return search(versions, verdict_of)


def in_words(found: Bisection, package: str) -> str:
    if found.first_new is None:
        return f"The two ends agree ({found.old_verdict}), so there is no change to find. Try a wider range."
    lines = [
        f"Last old:  {package} {found.last_old} ({found.old_verdict})",
        f"First new: {package} {found.first_new} ({found.new_verdict})",
    ]
    if found.undecided:
        lines.append(f"The change may instead lie in {', '.join(found.undecided)}, which gave no verdict.")
    return "\n".join([*lines, *(f"\nStepped over {step.version}: {step.reason}" for step in found.stepped_over)])
