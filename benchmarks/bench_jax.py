"""JAX's catalogue on the virtual TPU, beside its floor: the imports that it needs, plus the checks' own work."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import COMMAND, Figure, seconds_of
from tpucases import catalog
from tpucases.frameworks import JAX
from tpucases.machine import choose_target
from tpucases.records import read_results
from tpucases.running.plan import python_for


def measure() -> Iterator[Figure]:
    python = str(python_for(choose_target("virtual-tpu"), None, JAX.releases.default, (), JAX))
    with tempfile.TemporaryDirectory() as out:
        command = ["run", "--framework=jax", "--python", python, "--device=virtual-tpu", "--jobs=1", "--out", out]
        seconds = seconds_of(*COMMAND, *command)
        results = read_results(Path(out)).by_case()
    cases = catalog.runnable(catalog.of_framework(catalog.load(), "jax"))
    checks = [(case, results[case.id].observation(check)) for case in cases for check in case.checks]
    ran = [(case, seen) for case, seen in checks if seen and seen.ending != "skipped"]
    imports = 1 + sum(JAX.needs_fresh_interpreter(case.env) for case, _ in ran)
    work = sum(seen.work_seconds or seen.seconds for _, seen in ran)
    floor = imports * seconds_of(python, "-c", "import os, jax; os._exit(0)") + work
    yield Figure(f"JAX's catalogue ({len(ran)} checks), one at a time", seconds, "s")
    yield Figure("the same, over its floor", seconds / floor, "times", at_most=1.2)
    yield Figure("the most memory that one check takes", max(seen.peak_memory_mb for _, seen in ran), "MB", 2048)
