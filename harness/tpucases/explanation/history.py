"""What the baselines recorded for a case, and the command that reproduces it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ..base.files import BASELINES
from ..catalog import Case
from ..catalog.case import HARDWARE_NEEDS
from ..records import Results
from .result import Seen


def committed() -> list[Results]:
    from ..records.baselines import read_all

    return list(read_all().values()) if BASELINES.is_dir() else []


def recorded(case: Case, baselines: Sequence[Results]) -> list[Seen]:
    """Every run of the case as it is today that was not skipped, from the oldest version to the newest."""
    found = [
        Seen(
            run.environment.tensorflow or None,
            run.environment.keras,
            result.evidence,
            result.broken,
            result.fixed,
            result.broken_seen,
            run.environment.version,
        )
        for run in baselines
        for result in run.results
        if result.case == case.id and result.broken not in ("skipped", "error") and not result.is_outdated(case)
    ]
    return sorted(dict.fromkeys(found), key=lambda seen: _release(seen.version))


def on_version(runs: Sequence[Seen], version: str | None) -> list[Seen]:
    """The runs on this version or, failing that, on another patch release of it."""
    if version is None:
        return []
    exact = [seen for seen in runs if seen.version == version]
    return exact or [seen for seen in runs if _release(seen.version)[:2] == _release(version)[:2]]


def command(case: Case, runs: Sequence[Seen], version: str | None, folder: Path | None) -> str | None:
    """It names a version only where the failure is known to show on it."""
    if case.documented_only:
        return None
    words = ["tpucases", "run", case.id, *(["--cases", str(folder)] if folder else [])]
    reproduced = [seen for seen in runs if seen.broken == "reproduced"]
    if "any-tpu" in case.needs:
        words += ["--device", "virtual-tpu", "--no-compiler"]
    elif case.framework != "tensorflow" and not case.uses_libtpu and set(HARDWARE_NEEDS).isdisjoint(case.needs):
        words.append("--no-compiler")  # or its default device would install one that the case does not need
    if case.framework != "tensorflow":  # its version option also picks the framework, and the virtual TPU
        if chosen := on_version(reproduced, version) or reproduced:
            return shlex.join([*words, f"--{case.framework}", chosen[-1].version])
        words += ["--framework", case.framework]
    if device := next((need for need in case.needs if need in HARDWARE_NEEDS), None):
        return shlex.join([*words, "--device", device])
    chosen = on_version(reproduced, version) or (reproduced if len(reproduced) < len(runs) else [])
    if chosen:
        best = chosen[-1]
        words += ["--tf", best.version]
        if any(seen.version == best.version and seen.keras != best.keras for seen in runs):
            words += ["--with", f"keras=={best.keras}"]
    return shlex.join(words)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
