"""From a run's options to what they choose: the cases, the framework, the device, the Python and the baseline."""

import functools
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from .. import catalog
from ..base.errors import TpucasesError
from ..base.terminal import notice
from ..catalog import Case
from ..environments.building import build_layer
from ..environments.compilers import build_compiler
from ..frameworks import JAX, TENSORFLOW, Framework, cases_for, choose_framework, require_chip, require_recent
from ..machine import Target, choose_target
from ..records import Environment, Results, baselines
from .options import Options


class Plan:
    def __init__(self, options: Options, known: list[Case], selected: list[Case], names: Sequence[str] = ()) -> None:
        """`known` is every case in the folder. `names` are the ids and families that the user asked for."""
        self.options, self.known = options, known
        self.framework, self.version = framework_for(options, selected)
        self.cases = cases_for(self.framework, selected, names)
        self.baseline_place = baselines.location(options.baseline, options.cases is not None, options.accept)

    @classmethod
    def of(cls, options: Options, names: Sequence[str] | None = (), families: Sequence[str] | None = ()) -> "Plan":
        """For the cases with these ids or in these families; for all of them if neither is given."""
        known, names, families = catalog.load(options.cases), names or (), families or ()
        plan = cls(options, known, catalog.select(known, names, families), [*names, *families])
        catalog.runnable(plan.cases)
        return plan

    @functools.cached_property
    def target(self) -> Target:
        """Chosen on first use, because pytest may run the checks on another machine."""
        options, default = self.options, self.framework.default_device
        device, compiler = default if options.device is None else options.device, not options.no_compiler
        return choose_target(device, options.tpu, options.chip, cores=options.cores, default=default, compiler=compiler)

    def python(self, version: str | None = None, more_pins: Sequence[str] = ()) -> Path:
        """Builds the environment if need be. `version` takes the place of the one that the options name."""
        version = self.version if version is None else version
        return python_for(self.target, self.options.python, version, [*self.options.pins, *more_pins], self.framework)

    def require_named_baseline(self, environment: Environment, cases: Collection[str]) -> None:
        if self.options.baseline and not self.options.accept:
            baselines.applying(self.options.baseline, environment, cases)

    def settle_baseline(self, results: Results, say: Callable[[str], None] = notice) -> baselines.Baseline | None:
        """The baseline that these results are held to. With --accept, it is first recorded from them."""
        place = self.baseline_place
        if self.options.accept and results.why_nothing_ran():
            say("No baseline was written.")
        elif self.options.accept and place:
            every = [case.id for case in self.known if case.checks and case.framework == self.framework.name]
            say(f"Recorded the baseline {baselines.accept(results, place, every, say)}")
        return baselines.matching(place, results.environment) if place and place.exists() else None


def framework_for(options: Options, cases: Sequence[Case] = ()) -> tuple[Framework, str | None]:
    """The framework that the options or the cases name, and its version if the options name one."""
    jax = JAX.releases.default if options.of_jax else options.jax
    return choose_framework(options.framework, {"tf": options.tf, "jax": jax}, cases)


def python_for(
    target: Target,
    python: Path | None = None,
    version: str | None = None,
    pins: Sequence[str] = (),
    framework: Framework = TENSORFLOW,
) -> Path:
    """The interpreter in which a device's checks run."""
    if target.device != "tpu":  # there `auto` may still turn to the CPU
        require_chip(framework, target.chip, version, compiler=target.compiler)
    if target.device == "virtual-tpu":
        require_recent(framework, framework.oldest_for_virtual_tpu, version, pins)
    if target.device != "tpu-compiler" or python is not None or framework.compiler_recipe is None:
        # Built first, so that a fault in the release or in a pin is never blamed on the compiler.
        chosen = framework.releases.python(python, version, pins)
        built = python is None and (version or pins or chosen != Path(sys.executable))
        if built and target.loads_libtpu and framework.with_libtpu:
            return framework.with_libtpu(version or framework.releases.default, pins)
        return chosen
    if version is not None:
        raise TpucasesError(
            f"--device=tpu-compiler has a {framework.title} of its own, the one with TPU kernels, so it cannot go with "
            f"--{framework.releases.flag}. To compile a model of yours from another version, use `tpucases check`."
        )
    base = build_compiler(framework.compiler_recipe)
    return (build_layer(base, pins) if pins else base).python
