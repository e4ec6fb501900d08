"""Where in clean text each error opens, and of which kind it is."""

import re
from typing import Literal, NamedTuple

from .parsing import lines

# `ignored` is an exception that Python met while it shut down. `cut` is a traceback with no last line.
Kind = Literal["raised", "cut", "aborted", "ignored", "logged", "warned", "plain"]
ENDS_A_PROCESS = ("raised", "cut", "aborted")

_REACH = 6000  # characters after which a line no longer belongs to an error
STATUSES = (
    "ABORTED|ALREADY_EXISTS|CANCELLED|DATA_LOSS|DEADLINE_EXCEEDED|FAILED_PRECONDITION|INTERNAL|INVALID_ARGUMENT"
    "|NOT_FOUND|OUT_OF_RANGE|PERMISSION_DENIED|RESOURCE_EXHAUSTED|UNAUTHENTICATED|UNAVAILABLE|UNIMPLEMENTED|UNKNOWN"
)
_HEAD = re.compile(
    rf"""(?P<traceback>raceback\ \(most\ recent\ call\ last\))
    |(?<![\w.])(?:
        (?<!except\ )(?P<raised>[\w.]{{0,150}}(?:\wError|Exception))(?:\ \(see\ above\ for\ traceback\))?:
        |^(?P<named>(?:[a-z_]\w{{0,60}}\.){{0,12}}_?[A-Z]\w{{2,60}})(?::(?=\s|$)|$)
        |(?P<relayed>E?xception\ in\ (?:model\ function\ for\ )?device=\w{{3}}:\d{{1,3}}:
            |\d{{1,9}}\ root\ error\(s\)\ found)
        |(?P<aborted>(?:Check|CHECK)\ failed|FATAL\b|Non-OK-status|Fatal\ Python\ error|terminate\ called
            |SIG[A-Z]{{3,4}}\ [^\n]{{0,60}}?received\ by|terminating\ due\ to\ uncaught
            |Segmentation\ fault|Illegal\ instruction|Bus\ error|Aborted(?:\ \(core\ dumped\)|$)|(?<![a-z]\ )Killed\b
            |F(?:\d{{4,8}}\ [\d:.\ ]{{1,60}})?\ ?(?:\d{{1,9}}\ )?[\w./+-]{{1,200}}:\d{{1,6}}\])
        |(?P<logged>ERROR\b|CRITICAL\b|[Ee]rror:|Error\ recorded\ from|(?:{STATUSES}):
            |E(?:\d{{4,8}}\ [\d:.\ ]{{1,60}})?\ ?(?:\d{{1,9}}\ )?[\w./+-]{{1,200}}:\d{{1,6}}\])
        |(?P<warned>WARN(?:ING)?\b|\w{{0,40}}Warning:
            |W(?:\d{{4,8}}\ [\d:.\ ]{{1,60}})?\ ?(?:\d{{1,9}}\ )?[\w./+-]{{1,200}}:\d{{1,6}}\])
    )""",
    re.VERBOSE | re.MULTILINE,
)
_AN_EXCEPTION = re.compile(r"(?:Error|Exception|Interrupt|Exit|StopIteration|BrokenProcessPool)$")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]|\.")
SOURCE_LINE = re.compile(r"(?:-{1,4}> )?\d{1,5} ")
IGNORED = re.compile(r"Exception ignored|Error in atexit|Error in sys\.excepthook")
CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")


class Head(NamedTuple):
    """Where an error opens."""

    kind: Kind
    type: str | None
    start: int
    traceback: int | None  # where its traceback starts


def heads_in(text: str, progress: lines.Progress) -> list[Head]:
    heads: list[Head] = []
    for found in _HEAD.finditer(text):
        limit = max(found.start() - 300, 0)
        start = text.rfind("\n", limit, found.start()) + 1 or (found.start() if limit else 0)
        opening = text[start : found.start()]
        last = heads[-1] if heads else None
        if found["traceback"]:
            if last and last.start == start:  # the line only introduces it
                heads.pop()
            name = re.fullmatch(r"([\w.]+) T", opening)
            heads.append(Head("cut", name[1] if name else None, start, start))
            continue
        traceback = last if last and last.kind == "cut" else None
        kind, type_name = _kind(found, opening, traceback)
        if kind is None or (last and _continues(text, last, kind, start, progress)):
            continue
        if kind in ("logged", "warned") and lines.NOISE.search(lines.line_at(text[start : start + 1000], 0, 0)):
            continue
        if traceback and kind == "raised":
            heads.pop()
            begin = max(traceback.start - 250, heads[-1].start if heads else 0)
            mark = CHAINED if heads and heads[-1].kind == "ignored" else IGNORED
            kind = "ignored" if any(one.search(text, begin, traceback.start + 60) for one in {IGNORED, mark}) else kind
        heads.append(Head(kind, type_name, start, traceback.start if traceback and kind != "aborted" else None))
    return _with_cut_off_ignored(text, heads) if lines.GAP in text else heads


def _with_cut_off_ignored(text: str, heads: list[Head]) -> list[Head]:
    """An excerpt may begin after the line that says that an exception was ignored. Its repeats still say so."""
    kinds = [lines.kind_of(lines.line_at(text, head.start, head.start)) for head in heads]
    ignored = {kind for kind, head in zip(kinds, heads, strict=True) if head.kind == "ignored"}
    for index, head in enumerate(heads):
        if kinds[index] in ignored and text.find(lines.GAP, heads[index - 1].start if index else 0, head.start) >= 0:
            heads[index] = head._replace(kind="ignored")
    return heads


def kind_of_first(text: str) -> Kind | None:
    heads = heads_in(text, lines.Progress(""))
    return heads[0].kind if heads else None


def _kind(found: re.Match[str], opening: str, traceback: Head | None) -> tuple[Kind | None, str | None]:
    name = found["raised"] or found["named"]
    if traceback and SOURCE_LINE.match(opening):
        return None, None
    if found["named"] and not _AN_EXCEPTION.search(name.removeprefix("Error")):
        if traceback and (name == traceback.type or _CAMEL_CASE.search(name)):
            return "raised", name
        if "." not in name or not found[0].endswith(":"):
            # It is no exception's name, but may be a word such as ERROR or Killed.
            again = _HEAD.match(f" {found.string[found.start() : found.end() + 30]}", 1)
            return _kind(again, opening, traceback) if again else (None, None)
    if name and traceback:
        return "raised", name
    level = lines.LEVEL.search(opening)
    if level and (letter := (level["letter"] or level["word"])[0]) in "DIW":
        return ("warned" if letter == "W" or name or found["logged"] else None), name
    if name or found["relayed"]:
        return "raised", name
    return "aborted" if found["aborted"] else "logged" if found["logged"] else "warned", None


def _continues(text: str, last: Head, kind: Kind, start: int, progress: lines.Progress) -> bool:
    """Whether the line at `start` is part of the last error."""
    if last.kind == "cut":  # another thread's line, unless the traceback stopped long ago
        return kind in ("logged", "warned") and not progress.went_on(last.start, start)
    if progress.shows_between(last.start + 1, start + 1) or start - last.start > _REACH:
        return False
    if text.find("\n", last.start, start) < 0:
        return True
    if text.find(lines.GAP, last.start, start) >= 0:
        return False
    if last.kind == "aborted":
        return kind != "raised"
    has_level = lines.LEVEL.search(text[start : start + 200].partition("\n")[0]) is not None
    return last.kind in ("raised", "ignored") and kind in ("logged", "warned") and not has_level
