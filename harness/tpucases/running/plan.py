"""The interpreter in which a device's checks run."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import TpucasesError
from ..environments.building import build_layer
from ..environments.compilers import build_compiler
from ..frameworks import TENSORFLOW, Framework, require_chip, require_recent
from ..machine import Target


def python_for(
    target: Target,
    python: Path | None = None,
    tf: str | None = None,
    pins: Sequence[str] = (),
    framework: Framework = TENSORFLOW,
) -> Path:
    """`tf` is the version of `framework`, whichever that is."""
    if target.device != "tpu":  # there `auto` may still turn to the CPU
        require_chip(framework, target.chip, tf, compiler=target.compiler)
    if target.device == "virtual-tpu":
        require_recent(framework, framework.oldest_for_virtual_tpu, tf, pins)
    if target.device != "tpu-compiler" or python is not None or framework.compiler_recipe is None:
        # Built first, so that a fault in the release or in a pin is never blamed on the compiler.
        chosen = framework.releases.python(python, tf, pins)
        built = python is None and (tf or pins or chosen != Path(sys.executable))
        if built and target.loads_libtpu and framework.with_libtpu:
            return framework.with_libtpu(tf or framework.releases.default, pins)
        return chosen
    if tf is not None:
        raise TpucasesError(
            f"--device=tpu-compiler has a {framework.title} of its own, the one with TPU kernels, so it cannot go with "
            f"--{framework.releases.flag}. To compile a model of yours from another version, use `tpucases check`."
        )
    base = build_compiler(framework.compiler_recipe)
    return (build_layer(base, pins) if pins else base).python
