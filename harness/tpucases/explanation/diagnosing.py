"""The steps from a log's text to its explanation."""

import re
from pathlib import Path

from ..scanning.result import Absence
from . import guesses
from .explanation import Explanation
from .fixes import Adviser
from .matching.case_index import Knowledge
from .matching.frameworks import Signs, names_a_tpu, versions_in
from .matching.matcher import Hit, Matcher
from .naming import Named, Namer
from .parsing.ending import Ending, best_line, ending_of, only_wraps
from .parsing.errors import Log
from .result import Earlier, Guess, Link
from .stages import stage_of
from .steps import WHERE_TO_LOOK, first_steps

_ABOUT_A_NAME = re.compile(r"has no attribute|No module named|cannot import name|removed in JAX")
_MOST_EARLIER = 5


def diagnose(
    text: str, folder: Path | None, stated: str | None, version: str | None, imported: dict[str, str]
) -> Explanation:
    """`stated` and `version` are what the user said of the framework, and `imported` the versions in this process."""
    knowledge, on_tpu = Knowledge(folder), names_a_tpu(text)
    matcher = Matcher(knowledge.wordings, stated, text)
    judge = Namer(knowledge, matcher, None, on_tpu)
    ending = ending_of(Log(text), judge.is_consequence, judge.is_a_cause)
    versions = versions_in(text) | imported
    framework = stated or _framework(ending, text, versions)
    if framework and version:
        versions[framework] = version
    namer, adviser = Namer(knowledge, matcher, framework, on_tpu), Adviser(knowledge, framework, versions)

    named, candidates = namer.name(ending)
    inner = ending.chain[0]
    line = best_line(inner.before + inner.message) if inner.kind in ("plain", "cut") else inner.line
    is_explained = bool(named) and named[0].role == "cause" and not named[0].hit.has("hint")
    missing = _missing(named[0].hit.line if is_explained else line, framework, versions)
    if missing and missing.case and not is_explained and folder is None:
        wording = next(one for one in knowledge.entries[missing.case].wordings if not one.marks)
        named, candidates, is_explained = [Named(Hit(wording, 0, 0, line), "cause", inner)], [], True
    follows = named[0].role == "consequence" if named else only_wraps(inner) or namer.is_consequence(inner)

    guessed: dict[str, str | None] = {hit.case: hit.line for hit in candidates}
    if not (named or candidates or follows or missing):
        guessed = dict.fromkeys(_near(line, framework, knowledge))
    first = knowledge.entries[named[0].hit.case] if named else None
    usual = [stage for hit in candidates for stage in knowledge.entries[hit.case].stages[:1]]
    stage = stage_of(ending, first.stages if first else (), usual, text, is_a_tpu_job=on_tpu or bool(named))
    return Explanation(
        matches=[adviser.match(*one) for one in named],
        tensorflow=versions.get("tensorflow"),
        search_for=None if is_explained or (named and named[0].error is inner) else line or None,
        counts_roots=any(" root error(s) found" in error.before[-200:] + error.message for error in ending.chain),
        framework=framework,
        version=versions.get(framework) if framework else version,
        elsewhere=WHERE_TO_LOOK if follows else None,
        guesses=[
            Guess(name, knowledge.entries[name].title, adviser.tell_apart(name), fitting)
            for name, fitting in guessed.items()
            if knowledge.advises(name, framework)
        ],
        missing=missing,
        stage=stage,
        steps=first_steps(stage, framework),
        chain=[Link(one.type, one.status, one.source, one.line) for one in ending.chain if one.kind != "plain"],
        earlier=_earlier(ending, namer),
        other_advice=first.advised if first and not framework else [],
    )


def _missing(line: str, framework: str | None, versions: dict[str, str]) -> Absence | None:
    if not _ABOUT_A_NAME.search(line):
        return None
    from ..scanning.errors import absence_in  # only such a log waits for the table

    return absence_in(line, framework, versions)


def _framework(ending: Ending, text: str, versions: dict[str, str]) -> str | None:
    """One program may use two, as JAX does with TensorFlow's input pipeline, so the error's own signs come first."""
    for error in ending.chain:
        own = error.message if error.kind == "plain" else error.line
        if found := Signs(error.before + error.message).framework(len(error.before) + len(own)):
            return found
    return Signs(text).framework(len(text)) or (next(iter(versions)) if len(versions) == 1 else None)


def _near(line: str, framework: str | None, knowledge: Knowledge) -> list[str]:
    near = guesses.nearest(line, {name: entry.phrases for name, entry in knowledge.entries.items()})
    return list(dict.fromkeys(knowledge.counterpart(name, framework) for name in near))


def _earlier(ending: Ending, namer: Namer) -> list[Earlier]:
    """The last few errors, and the warnings that a case knows."""
    every = [(error, namer.known(error)) for error in ending.earlier]
    shown = [Earlier(error.line, hit.case if hit else None) for error, hit in every if hit or error.kind != "warned"]
    kept = sorted(shown, key=lambda one: one.case is not None)[-_MOST_EARLIER:]
    return [one for one in shown if one in kept]
