"""What differs between the frameworks, in one module each, and the one that the options select."""

from collections.abc import Mapping, Sequence

from .. import catalog
from ..base.errors import TpucasesError
from ..catalog import Case
from .framework import Framework, require_chip, require_recent, require_recent_on
from .jax import JAX
from .tensorflow import TENSORFLOW

__all__ = [
    "FRAMEWORKS",
    "JAX",
    "TENSORFLOW",
    "Framework",
    "cases_for",
    "choose_framework",
    "require_chip",
    "require_recent",
    "require_recent_on",
]


FRAMEWORKS = {framework.name: framework for framework in (TENSORFLOW, JAX)}


def choose_framework(
    name: str | None, versions: Mapping[str, str | None], cases: Sequence[Case] = ()
) -> tuple[Framework, str | None]:
    """The framework and its version, from `--framework` and from `versions`, which are by flag: "tf", "jax".

    Where no option names one, it is that of the cases, or the default if they are of several.
    """
    asked = {f"--{one.releases.flag}": one for one in FRAMEWORKS.values() if versions.get(one.releases.flag)}
    if name is not None:
        if name.lower() not in FRAMEWORKS:
            raise TpucasesError(f"There is no framework {name!r}. Give --framework {' or '.join(FRAMEWORKS)}.")
        asked[f"--framework {name}"] = FRAMEWORKS[name.lower()]
    if len({one.name for one in asked.values()}) > 1:
        raise TpucasesError(f"{' and '.join(asked)} name different frameworks, and a run holds one. Leave one out.")
    present = [one for one in FRAMEWORKS.values() if any(case.framework == one.name for case in cases)]
    framework = [*asked.values(), *present, TENSORFLOW][0]
    return framework, versions.get(framework.releases.flag)


def cases_for(framework: Framework, cases: Sequence[Case], named: Sequence[str] = ()) -> list[Case]:
    """Those of the cases that the framework runs. One that was asked for by name is never left out in silence."""
    kept = catalog.of_framework(cases, framework.name)
    others = [case for case in cases if case not in kept and (not kept or {case.id, case.family} & set(named))]
    if others:
        other = FRAMEWORKS[others[0].framework]
        raise TpucasesError(
            f"{others[0].id} is a case of {other.title}, and this run is of {framework.title}. A run holds one "
            f"framework's cases: run it apart, with --framework {other.name}."
        )
    return kept
