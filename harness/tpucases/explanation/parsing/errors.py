"""Clean text, parsed into the errors that it reports."""

import functools
import re
import sys
from dataclasses import dataclass

from ..guesses import telling_words
from ..heads import CHAINED, IGNORED, STATUSES, Kind, heads_in
from . import lines
from .lines import GAP

# In characters: what is kept before a message, of it, and of an earlier one.
_CONTEXT, _MESSAGE, _BRIEF = 6000, 6000, 600
_STATUSES = STATUSES.replace("_", "[_ ]?")
STATUS = re.compile(rf"\b(?i:({_STATUSES}))(?:Error)?(?: \(see above for traceback\))?:")
_AFTER_A_MESSAGE = re.compile(
    rf"^.{{0,150}}?(?:{CHAINED.pattern}|{IGNORED.pattern}|Exception in thread|{lines.PROGRESS.pattern})"
    rf"|^{re.escape(GAP.strip())}$|^-{{40,}}$",
    re.MULTILINE,
)
_FRAME = re.compile(r'^File "[^\n]*\n', re.MULTILINE)
_ROOT = re.compile(rf"(?<!\S)\((?:\d{{1,2}}\)\s(?=[A-Z][A-Za-z_\s]{{4,22}}:)|\d{{3,9}}\)\s(?=(?i:{_STATUSES}):))")
_SOURCE = re.compile(r"[\w./+-]{1,200}\.(?:cc|cpp|h|inc):\d+")
OPENS = re.compile(
    r"(?:Graph execution error|in (?:user|converted) code|Original error|following error|Compilation failure"
    r"|\bwhen calling [^\n]*|root error\(s\) found|/task:\d+|Error recorded from \w+"
    r"|throwing an instance of '[^']*')[:.]?$"
    r"|^(?!Assertion|NotImplemented|Memory|Timeout)[\w.]*(?:Error|Exception):$|^Exception in device=\S+$"
)
# PyTorch/XLA prints the failed check, then its C++ stack, and only then what was wrong.
_AFTER_A_STACK = re.compile(r"\*\*\* End stack trace \*\*\*\n(?!File |Traceback|Exception in|/job:)(\w.{15,})")
_ABOUT_RETRYING = telling_words(
    "retry retrying retried attempt attempts trying again will after seconds secs sleeping waiting left remaining"
    " failed failure exception occurred caught got warning warn info root absl tensorflow main"
)
_INSIDE = (
    r"^what\(\): (.+)",
    r"^(?!File )(.+)\s\[\[",
    r"\n(?!File |Detected at node|Node: |<stack|\d+ root error|From /job)(.+)",
)


@dataclass(frozen=True)
class Error:
    kind: Kind
    type: str | None
    message: str  # from the line that opens the error
    before: str = ""  # what leads up to it, such as its traceback

    @functools.cached_property
    def status(self) -> str | None:
        found = STATUS.search(self.message[:600])
        letters = re.sub("[_ ]", "", found[1]).upper() if found else None
        return next((name for name in STATUSES.split("|") if name.replace("_", "") == letters), None)

    @functools.cached_property
    def source(self) -> str | None:
        """The C++ file that reported it or, with none, the innermost frame's Python file."""
        if found := _SOURCE.search(self.message[:600]):
            return found[0]
        frames = re.findall(r'File "([^"\n]{1,300})", line (\d+)', self.before)
        return ":".join(frames[-1]) if frames else None

    @functools.cached_property
    def line(self) -> str:
        """The line that says most, which is not the first if that only opens the message."""
        line = lines.line_at(self.message, 0, 0)
        if after := _AFTER_A_STACK.search(self.message):
            line = lines.line_at(after[1], 0, 0)
        elif OPENS.search(line):
            inner = next(filter(None, (re.search(pattern, self.message, re.MULTILINE) for pattern in _INSIDE)), None)
            line = lines.line_at(inner[1], 0, 0) if inner else line
        return lines.to_search_for(line)

    @property
    def says_nothing(self) -> bool:
        return self.kind == "cut" or OPENS.search(self.line) is not None


class Log:
    """Errors are known by their index in `heads`. Only those that are asked for are read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.progress = lines.Progress(text)
        self.heads = heads_in(text, self.progress)

    def roots(self, index: int) -> list[Error]:
        """Each kind of error that it lists under `N root error(s) found`, or else itself."""
        head, end = self.heads[index], self.end(index)
        message = self.text[head.start : end]
        if head.kind == "cut":
            return [Error("cut", head.type, head.type or "", message[-_CONTEXT:] + "\n")]
        before = self.text[self._context(index) : head.start]
        opening, *items = _ROOT.split(message)
        if not items:
            return [Error(head.kind, head.type, _shortened(message), before)]
        before = (before + opening)[-_CONTEXT:]
        return [Error(head.kind, head.type, _shortened(item), before) for item in lines.each_kind(items, str)]

    def brief(self, index: int) -> Error:
        head = self.heads[index]
        message = self.text[head.start : self.end(index, head.start + _BRIEF)]
        return Error(head.kind, head.type, message.strip(), self.text[self._context(index) : head.start][-_BRIEF:])

    def opens_another(self, index: int) -> bool:
        return OPENS.search(self.line(index)) is not None or "Caught " in self.line(index)

    def line(self, index: int) -> str:
        return lines.line_at(self.text[(start := self.heads[index].start) : start + 1000], 0, 0)

    def end(self, index: int, limit: int = sys.maxsize) -> int:
        head = self.heads[index]
        end = min(self.heads[index + 1].start if index + 1 < len(self.heads) else len(self.text), limit)
        if index + 1 < len(self.heads):
            end = min(end, self.heads[index + 1].traceback or end)
        if head.kind != "cut" and (second_line := self.text.find("\n", head.start, end)) >= 0:
            # A level opens the next message, unless it opens every line of a stack or a traceback.
            is_on_each = head.traceback is not None and lines.LEVEL.search(self.text, head.start, head.start + 40)
            for pattern in [_AFTER_A_MESSAGE, *([] if head.kind == "aborted" or is_on_each else [lines.LEVEL])]:
                if found := pattern.search(self.text, second_line, end):
                    end = self.text.rfind("\n", 0, found.start() + 1)
        return max(end, head.start)

    def follows_from(self, index: int, earlier: int) -> bool:
        """Whether Python chained the two."""
        between = self.text[self.heads[earlier].start : self.heads[index].start]
        return CHAINED.search(between) is not None

    def is_retried(self, index: int, surely: bool = False) -> bool:
        """Whether a line in it or beside it says so. One with a subject of its own does not say so `surely`."""
        head = self.heads[index]
        last = min(self.end(index) + 200, head.start + 3000)
        for found in lines.RETRY.finditer(self.text, max((head.traceback or head.start) - 200, 0), last):
            subject = telling_words(lines.to_search_for(lines.line_at(self.text, *found.span()))) - _ABOUT_RETRYING
            if not surely or len(subject) < 2 or 2 * len(subject & telling_words(self.line(index))) >= len(subject):
                return True
        return False

    def _context(self, index: int) -> int:
        """It stops at an earlier error, whose words are not this one's."""
        start = self.heads[index].start
        for earlier in reversed(range(index)):
            head = self.heads[earlier]
            if head.start < start - _CONTEXT:
                break
            if head.kind in ("raised", "ignored") and not self.opens_another(earlier):
                end = self.end(earlier)  # if nothing ends it, this one's frames may be in it
                return end if end < start else max(self.text.find("\n", head.start, start), head.start)
            if head.kind in ("logged", "warned") and lines.RETRY.search(self.line(earlier)):
                return min(self.end(earlier), start)
        return max(start - _CONTEXT, 0)


def _shortened(message: str) -> str:
    if len(message) > _MESSAGE:
        message = _FRAME.sub("", message)
    if len(message) > _MESSAGE:
        message = message[: _MESSAGE * 2 // 3] + GAP + message[-_MESSAGE // 3 :]
    return message.strip()
