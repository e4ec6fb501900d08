"""From a log to its explanation: read it, find the error that ended the job, and match that with the cases."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..base.errors import TpucasesError
from ..base.masking import masked_answer
from ..scanning.result import Absence
from . import fixes
from .matching.case_index import CaseIndex
from .matching.frameworks import FRAMEWORKS, Signs, versions_in
from .matching.matcher import Hit, Matcher, Named
from .parsing.ending import Ending, best_line, ending_of, only_wraps
from .parsing.errors import Error, Log
from .reading import files
from .reading.cleaning import readable
from .reading.excerpt import excerpt
from .reading.repeats import without_repeats
from .result import Earlier, Explanation, Guess, Link
from .stages import stage_of
from .steps import WHERE_TO_LOOK, first_steps

_ABOUT_A_NAME = re.compile(r"has no attribute|No module named|cannot import name|removed in JAX")
_MOST_EARLIER = 5


def explain(
    text_or_exception: str | bytes | BaseException,
    *,
    cases: str | os.PathLike[str] | None = None,
    tensorflow: str | None = None,
    framework: str | None = None,
    version: str | None = None,
) -> Explanation:
    """Find the error that ended a job, the stage at which it did, and the known failure that it shows.

    The result prints as `tpucases explain` does, and shows as HTML in a notebook. Its `matches` are empty, and it is
    false, if no case can be named. An exception is read with its traceback and the exceptions that led to it.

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

        modules = {name: sys.modules.get(one.module) for name, one in FRAMEWORKS.items()}
        imported = {name: found for name in modules if (found := getattr(modules[name], "__version__", None))}
        pieces = files.sliced("".join(traceback.format_exception(text_or_exception)))
    elif isinstance(text_or_exception, bytes):
        files.require_within_limit(len(text_or_exception), "The text")
        pieces = files.decoded(io.BytesIO(text_or_exception), "The text")
    elif isinstance(text_or_exception, str):
        files.require_within_limit(len(text_or_exception), "The text")
        pieces = files.sliced(text_or_exception)
    else:
        raise TypeError(f"explain takes text or an exception, not {type(text_or_exception).__name__}.")
    framework, version = _stated(tensorflow, framework, version)
    return _explained(_text(pieces), None if cases is None else Path(cases), framework, version, imported)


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
    text = _text(files.require_text(files.decoded(stream, name), name))
    if not text:
        raise TpucasesError(
            f"{name} is empty, or a notebook with no saved output. "
            "Errors are printed on standard error: capture them with 2>&1."
        )
    return _explained(text, cases, framework, version, {})


def cases_of_error(error_class: str, message: str, framework: str | None = None) -> list[str]:
    """The ids of the cases that fit one error, the likeliest first. For a caller that has the error, and no log."""
    error = Error("raised", error_class, _text(files.sliced(f"{error_class}: {message}")))
    matcher = Matcher(CaseIndex(), error.message, framework)
    matcher.framework = framework
    return [hit.case for hit in matcher.choice(error).hits]


def _stated(tensorflow: str | None, framework: str | None, version: str | None) -> tuple[str | None, str | None]:
    if framework is not None and framework not in FRAMEWORKS:
        raise TpucasesError(f"There is no framework {framework!r}. Name one of {', '.join(FRAMEWORKS)}.")
    if tensorflow and framework not in (None, "tensorflow"):
        raise TpucasesError(f"A TensorFlow version was given for a log from {framework}. Leave one of them out.")
    return ("tensorflow", tensorflow) if tensorflow else (framework, version)


def _text(pieces: Iterator[str]) -> str:
    return masked_answer(excerpt(without_repeats(readable(files.printed(pieces)))))  # before any line is cut


def _explained(
    text: str, folder: Path | None, stated: str | None, version: str | None, imported: dict[str, str]
) -> Explanation:
    """`stated` and `version` are what the user said of the framework, and `imported` the versions in this process."""
    index = CaseIndex(folder)
    matcher = Matcher(index, text, stated)
    ending = ending_of(Log(text), matcher.is_consequence, matcher.is_a_cause)
    versions = versions_in(text) | imported
    matcher.framework = framework = stated or _framework(ending, text, versions)
    if framework and version:
        versions[framework] = version

    named, candidates = matcher.name(ending)
    inner = ending.chain[0]
    line = best_line(inner.before + inner.message) if inner.kind in ("plain", "cut") else inner.line
    is_explained = bool(named) and named[0].role == "cause" and not named[0].hit.has("hint")
    missing = _missing(named[0].hit.line if is_explained else line, framework, versions)
    if missing and missing.case and not is_explained and folder is None:
        wording = next(one for one in index.entries[missing.case].wordings if not one.marks)
        named, candidates, is_explained = [Named(Hit(wording, 0, 0, line), "cause", inner)], [], True
    follows = named[0].role == "consequence" if named else only_wraps(inner) or matcher.is_consequence(inner)

    guessed: dict[str, str | None] = {hit.case: hit.line for hit in candidates}
    if not (named or candidates or follows or missing):
        guessed = dict.fromkeys(index.nearest(line, framework))
    first = index.entries[named[0].hit.case] if named else None
    usual = [stage for hit in candidates for stage in index.entries[hit.case].stages[:1]]
    is_a_tpu_job = matcher.names_a_tpu or bool(named)
    stage = stage_of(ending, first.stages if first else (), usual, text, is_a_tpu_job)
    # The baselines are the catalogue's, and say nothing of a user's case with the same id.
    baselines = fixes.committed_baselines() if named and not folder else []
    return Explanation(
        matches=[fixes.match_of(one, index, framework, versions, baselines) for one in named],
        tensorflow=versions.get("tensorflow"),
        search_for=None if is_explained or (named and named[0].error is inner) else line or None,
        counts_roots=any(" root error(s) found" in error.before[-200:] + error.message for error in ending.chain),
        framework=framework,
        version=versions.get(framework) if framework else version,
        elsewhere=WHERE_TO_LOOK if follows else None,
        guesses=[
            Guess(name, index.entries[name].title, fixes.tell_apart(index.case(name), framework), fitting)
            for name, fitting in guessed.items()
            if index.advises(name, framework)
        ],
        missing=missing,
        stage=stage,
        steps=first_steps(stage, framework),
        chain=[Link(one.type, one.status, one.source, one.line) for one in ending.chain if one.kind != "plain"],
        earlier=_earlier(ending, matcher),
        other_advice=first.advised if first and not framework else [],
    )


def _missing(line: str, framework: str | None, versions: dict[str, str]) -> Absence | None:
    if not _ABOUT_A_NAME.search(line):
        return None
    from ..scanning.releases.absences import absence_in  # only such a log waits for the table

    return absence_in(line, framework, versions)


def _framework(ending: Ending, text: str, versions: dict[str, str]) -> str | None:
    """One program may use two, as JAX does with TensorFlow's input pipeline, so the error's own signs come first."""
    for error in ending.chain:
        own = error.message if error.kind == "plain" else error.line
        if found := Signs(error.before + error.message).framework(len(error.before) + len(own)):
            return found
    return Signs(text).framework(len(text)) or (next(iter(versions)) if len(versions) == 1 else None)


def _earlier(ending: Ending, matcher: Matcher) -> list[Earlier]:
    """The last few errors, and the warnings that a case knows."""
    every = [(error, matcher.known(error)) for error in ending.earlier]
    shown = [Earlier(error.line, hit.case if hit else None) for error, hit in every if hit or error.kind != "warned"]
    kept = sorted(shown, key=lambda one: one.case is not None)[-_MOST_EARLIER:]
    return [one for one in shown if one in kept]
