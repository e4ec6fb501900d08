"""A case's cause and fix in the form that fits one log, with its recorded runs and the command that reproduces it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .. import catalog
from ..base.files import BASELINES
from ..catalog import Case
from ..catalog.case import HARDWARE_NEEDS
from ..in_env.versions import release
from ..records import Results
from .matching import sizes
from .matching.case_index import CaseIndex
from .matching.frameworks import FRAMEWORKS
from .matching.matcher import Named
from .result import Match, Seen

_NEAR = 200  # characters after a match in which a word still belongs to it
_COUNTS = re.compile(r"with (\d{1,19}) values, but the requested shape has (\d{1,19})")


def match_of(
    named: Named, index: CaseIndex, framework: str | None, versions: dict[str, str], baselines: Sequence[Results]
) -> Match:
    hit, role, error = named
    case = index.case(hit.case)
    message = (error.before + error.message)[hit.start : hit.end + _NEAR]

    def fitting(section: str) -> str | None:
        return _for_a_word(case, section, message) or _for_a_framework(case, section, framework)

    cause = fitting("Cause") or case.sections.get("Cause", "")
    if (counts := _COUNTS.search(hit.line)) and (reading := sizes.reading(*map(int, counts.groups()))):
        cause = f"{cause} {reading}"
    match = Match(
        case=case.id,
        role=role,
        line=hit.line,
        title=case.title,
        cause=cause,
        fix=fitting("Fix") or case.sections.get("Fix", ""),
        documented_only=case.documented_only,
        sources=case.sources,
        framework=case.framework,
    )
    if fitting("Fix"):  # the case's code and its runs show another fix than this one
        return match
    runs, version, pasteable = recorded(case, baselines), versions.get(case.framework), catalog.pasteable(case)
    return msgspec.structs.replace(
        match,
        diff=case.diff,
        tell_apart=case.sections.get("Tell apart"),
        unconfirmed=case.sections.get("Unconfirmed"),
        seen=_on_version(runs, version),
        reproduced_on=list(dict.fromkeys(seen.version for seen in runs if seen.broken == "reproduced")),
        reproduce=_command(case, runs, version, index.folder),
        code=pasteable.code if pasteable else None,
        change=pasteable.change if pasteable else (),
    )


def tell_apart(case: Case, framework: str | None) -> str:
    """The one thing to look at, to see whether it is this case."""
    own = _for_a_framework(case, "Cause", framework)
    return own or case.sections.get("Tell apart") or case.sections.get("Cause", "")


def _for_a_framework(case: Case, section: str, framework: str | None) -> str | None:
    """The paragraph `Fix in JAX`, say."""
    return case.sections.get(f"{section} in {FRAMEWORKS[framework].title}") if framework else None


def _for_a_word(case: Case, section: str, message: str) -> str | None:
    """Of the paragraphs `Fix for WORD`, say, the one whose word comes first in the message."""
    opening = f"{section} for "
    headings = {heading.removeprefix(opening): text for heading, text in case.sections.items() if opening in heading}
    texts = {word.lower(): text for words, text in headings.items() for word in words.split(", ")}
    return next((texts[word] for word in re.findall(r"\w+", message.lower()) if word in texts), None)


def committed_baselines() -> list[Results]:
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
    return sorted(dict.fromkeys(found), key=lambda seen: release(seen.version, 3))


def _on_version(runs: Sequence[Seen], version: str | None) -> list[Seen]:
    """The runs on this version or, failing that, on another patch release of it."""
    if version is None:
        return []
    exact = [seen for seen in runs if seen.version == version]
    return exact or [seen for seen in runs if release(seen.version) == release(version)]


def _command(case: Case, runs: Sequence[Seen], version: str | None, folder: Path | None) -> str | None:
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
        if chosen := _on_version(reproduced, version) or reproduced:
            return shlex.join([*words, f"--{case.framework}", chosen[-1].version])
        words += ["--framework", case.framework]
    if device := next((need for need in case.needs if need in HARDWARE_NEEDS), None):
        return shlex.join([*words, "--device", device])
    chosen = _on_version(reproduced, version) or (reproduced if len(reproduced) < len(runs) else [])
    if chosen:
        best = chosen[-1]
        words += ["--tf", best.version]
        if any(seen.version == best.version and seen.keras != best.keras for seen in runs):
            words += ["--with", f"keras=={best.keras}"]
    return shlex.join(words)
