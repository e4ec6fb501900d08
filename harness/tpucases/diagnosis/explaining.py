"""The steps from a log to its explanation."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from .. import catalog
from ..base.errors import TpucasesError
from ..names.answer import Absence
from ..records import Results
from . import clues, guesses, history, logs, streams
from .answer import Guess, Match, Role
from .explanation import Explanation
from .knowledge import Knowledge
from .producers import FRAMEWORKS
from .ranking import is_weak, rank
from .scan import Hit, Scan, scan

_ABOUT_A_NAME = re.compile(r"has no attribute|No module named|cannot import name|removed in JAX")
_WHERE_TO_LOOK = (
    "this message only wraps or follows another failure. Look for the first error above it, or under `(0)` in a list "
    "of root errors. If there is none, look in the logs of the other processes and hosts, and in /tmp/tpu_logs on the "
    "TPU's machine."
)


def explain(
    text_or_exception: str | bytes | BaseException,
    *,
    cases: str | os.PathLike[str] | None = None,
    tensorflow: str | None = None,
    framework: str | None = None,
    version: str | None = None,
) -> Explanation:
    """Find the known failures in a log or an exception, the innermost cause first.

    The result prints as `tpucases explain` does, and shows as HTML in a notebook. Its `matches` are empty, and it is
    false, if nothing fits. An exception is read with its traceback and the exceptions that led to it.

    Args:
        text_or_exception: a log, any part of one, or an exception such as `sys.last_value`.
        cases: a folder of your own case files, to use instead of the catalogue.
        tensorflow: the TensorFlow version that printed it; short for `framework="tensorflow", version=...`.
        framework: `tensorflow`, `jax` or `pytorch`. By default, the one whose signs are nearest to the error.
        version: that framework's. By default the log's own word counts or, for an exception, the version that is
            already imported.

    Raises:
        TpucasesError: the text is larger than 512 MB, the framework is unknown, or a case file is faulty.
    """
    imported: dict[str, str] = {}
    if isinstance(text_or_exception, BaseException):
        import traceback

        modules = {name: sys.modules.get(producer.module) for name, producer in FRAMEWORKS.items()}
        imported = {name: found for name in modules if (found := getattr(modules[name], "__version__", None))}
        pieces = streams.sliced("".join(traceback.format_exception(text_or_exception)))
    elif isinstance(text_or_exception, bytes):
        streams.require_within_limit(len(text_or_exception), "The text")
        pieces = streams.decoded(io.BytesIO(text_or_exception), "The text")
    elif isinstance(text_or_exception, str):
        streams.require_within_limit(len(text_or_exception), "The text")
        pieces = streams.sliced(text_or_exception)
    else:
        raise TypeError(f"explain takes text or an exception, not {type(text_or_exception).__name__}.")
    framework, version = _stated(tensorflow, framework, version)
    return _explained(pieces, None if cases is None else Path(cases), framework, version, imported)


def explain_stream(
    stream: BinaryIO,
    name: str,
    *,
    cases: Path | None = None,
    tensorflow: str | None = None,
    framework: str | None = None,
    version: str | None = None,
) -> Explanation:
    """Explain an open file without holding it in memory. An empty or binary one is refused, under its `name`."""
    framework, version = _stated(tensorflow, framework, version)
    explanation = _explained(streams.require_text(streams.decoded(stream, name), name), cases, framework, version, {})
    if not explanation.matches and not explanation.search_for:
        raise TpucasesError(
            f"{name} is empty, or a notebook with no saved output. "
            "Errors are printed on standard error: capture them with 2>&1."
        )
    return explanation


def _stated(tensorflow: str | None, framework: str | None, version: str | None) -> tuple[str | None, str | None]:
    if framework is not None and framework not in FRAMEWORKS:
        raise TpucasesError(f"There is no framework {framework!r}. Name one of {', '.join(FRAMEWORKS)}.")
    if tensorflow and framework not in (None, "tensorflow"):
        raise TpucasesError(f"A TensorFlow version was given for a log from {framework}. Leave one of them out.")
    return ("tensorflow", tensorflow) if tensorflow else (framework, version)


def _explained(
    pieces: Iterator[str], folder: Path | None, framework: str | None, version: str | None, imported: dict[str, str]
) -> Explanation:
    knowledge = Knowledge(folder)
    found = scan(logs.clean(pieces), knowledge.wordings, framework)
    versions = found.versions | imported
    framework = framework or _framework(found, versions)
    if framework and version:
        versions[framework] = version
    ranked = rank(_for_framework(found.hits, framework, knowledge), lambda case: knowledge.fits(case, framework))
    is_explained = bool(ranked) and not is_weak(ranked[0][0])
    line = ranked[0][0].line if is_explained else found.search_for
    missing = _missing(line, framework, versions)
    if missing and missing.case and not is_explained and folder is None:
        wording = next(one for one in knowledge.entries[missing.case].wordings if not one.marks)
        ranked = [(hit, "also") for hit, _ in ranked if hit.wording.case != missing.case]
        ranked.insert(0, (Hit(wording, 0, 0, line, framework, None), "cause"))
    # The baselines are the catalogue's, and say nothing of a user's case with the same id.
    baselines = history.committed() if ranked and folder is None else []
    first = ranked[0][0] if ranked else None
    wraps = "consequence" in first.wording.marks if first else clues.only_wraps(found.search_for)
    return Explanation(
        matches=[_match(hit, role, knowledge, baselines, versions) for hit, role in ranked],
        tensorflow=versions.get("tensorflow"),
        search_for=_hidden_error(first, found, knowledge) if first else found.search_for or None,
        counts_roots=found.counts_roots,
        framework=framework,
        version=versions.get(framework) if framework else version,
        elsewhere=_WHERE_TO_LOOK if wraps else None,
        guesses=[] if first or wraps or missing else _guesses(found.search_for, framework, knowledge),
        missing=missing,
    )


def _missing(line: str, framework: str | None, versions: dict[str, str]) -> Absence | None:
    if not _ABOUT_A_NAME.search(line):
        return None
    from ..names.errors import absence_in  # only such a log waits for the table

    return absence_in(line, framework, versions)


def _framework(found: Scan, versions: dict[str, str]) -> str | None:
    """One program may use two, as JAX does with TensorFlow's input pipeline, so the error's own signs come first."""
    of_error = [hit.framework for hit, _ in rank(found.hits)[:1]]
    return next(filter(None, [*of_error, found.framework, *(versions if len(versions) == 1 else ())]), None)


def _for_framework(hits: Sequence[Hit], framework: str | None, knowledge: Knowledge) -> Iterator[Hit]:
    matched = {hit.wording.case for hit in hits}
    for hit in hits:
        case = knowledge.counterpart(hit.wording.case, framework)
        if framework is None and knowledge.plain(case) in matched:
            case = knowledge.plain(case)
        yield hit._replace(wording=msgspec.structs.replace(hit.wording, case=case))


def _hidden_error(first: Hit, found: Scan, knowledge: Knowledge) -> str | None:
    """An unknown error, beside a match that may be harmless or may only follow from it."""
    if not is_weak(first):
        return None
    last = found.search_for if "Error:" in found.search_for or "Check failed" in found.search_for else None
    lines = [first.error_before, last] if "consequence" in first.wording.marks else [last]
    return next((line for line in lines if line and _is_news(line, first, knowledge)), None)


def _is_news(line: str, first: Hit, knowledge: Knowledge) -> bool:
    return line not in first.line and not clues.only_wraps(line) and not scan([line], knowledge.wordings).hits


def _guesses(line: str, framework: str | None, knowledge: Knowledge) -> list[Guess]:
    near = guesses.nearest(line, {name: entry.phrases for name, entry in knowledge.entries.items()})
    names = dict.fromkeys(knowledge.counterpart(name, framework) for name in near)
    return [Guess(name, knowledge.entries[name].title) for name in names]


def _match(hit: Hit, role: Role, knowledge: Knowledge, baselines: Sequence[Results], versions: dict[str, str]) -> Match:
    case = knowledge.case(hit.wording.case)
    runs, version = history.recorded(case, baselines), versions.get(case.framework)
    pasteable = catalog.pasteable(case)
    return Match(
        case=case.id,
        role=role,
        line=hit.line,
        title=case.title,
        cause=case.sections.get("Cause", ""),
        fix=case.sections.get("Fix", ""),
        diff=case.diff,
        tell_apart=case.sections.get("Tell apart"),
        unconfirmed=case.sections.get("Unconfirmed"),
        documented_only=case.documented_only,
        seen=history.on_version(runs, version),
        reproduced_on=list(dict.fromkeys(seen.version for seen in runs if seen.broken == "reproduced")),
        reproduce=history.command(case, runs, version, knowledge.folder),
        sources=case.sources,
        framework=case.framework,
        code=pasteable.code if pasteable else None,
        change=pasteable.change if pasteable else (),
    )
