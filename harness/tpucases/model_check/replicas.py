"""Judge training on one replica beside training on several."""

import math

from ..catalog import explaining
from ..in_env.model_check.messages import Trial
from ..rehearsal.findings import Finding, Verdict, finding

_TOLERANCE = 0.05


def judge(trial: Trial) -> tuple[Verdict, list[Finding], str | None]:
    """The verdict, the findings, and the reason if the verdict is unknown."""
    if not trial.finite_on_one or not all(math.isfinite(one) for one, _ in trial.metrics.values()):
        return "unknown", [], "Training on made-up data gives NaN on one replica too, so there is nothing to compare."
    several = f"on {trial.replicas} replicas"
    if not trial.finite_on_several:
        return "fails", [finding(_scale_case(trial), f"The weights are NaN {several}, and finite on one.")], None
    found = []
    steady = trial.noise < _TOLERANCE / 5
    if trial.difference > max(_TOLERANCE, 3 * trial.noise):
        message = f"The weights differ {several}: they move {trial.scale:.3g} times as far as on one."
        found.append(finding(_scale_case(trial) if abs(trial.scale - 1) > _TOLERANCE else None, message))
    if lost := [name for name, (_, value) in trial.metrics.items() if not math.isfinite(value)]:
        found.append(
            finding(explaining("metrics-overflow").id, f"{', '.join(lost)}: NaN {several}, and finite on one.")
        )
    elif steady and not found:  # with other weights, other metrics are no news
        found += [
            finding(None, f"{name} is {value:.4g} {several}, and {one:.4g} on one.")
            for name, (one, value) in trial.metrics.items()
            if not math.isclose(one, value, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        ]
    if found or steady:
        return "fails" if found else "ok", found, None
    if math.isnan(trial.noise):
        return "unknown", [], "The weights do not move on made-up data, so there is nothing to compare."
    return "unknown", [], "The model draws random numbers even outside training, so two runs on one replica differ too."


def _scale_case(trial: Trial) -> str:
    return explaining("own-step-scales-wrongly").id if trial.own_train_step else explaining("fit-scales-wrongly").id
