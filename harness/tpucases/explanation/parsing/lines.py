"""What one line of clean text is: progress, noise, or a message with a level.

Two lines are of one kind if they differ only in their numbers.
"""

import bisect
import functools
import re
import string
from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")
GAP = "\n[...]\n"  # no message goes on beyond it
_LENGTH = 400
TRAINING = (
    r"\d/\d+ [\[━]|\bEpoch:? \d|s/step|\b[Ll]oss[\w']{0,12} ?[:= ] ?(?:-?\d|nan)|\b[Ss]tep[:= ]{1,3}\d"
    r"|global_step/sec|Enqueue next"
)
PROGRESS = re.compile(rf"{TRAINING}|\d%\||\dit/s|\ds/it")
WENT_ON = 5  # different steps; fewer may come from other processes, or from a buffer
_COUNTER = re.compile(r"""(?:tep|poch|atch|iter|[Ii]teration)s?['"]?[:= ]{1,3}\d+""")
_BAR = re.compile(r"(?<!\d)\d+(?:/\d+ [\[━]|%\|)")
_ONLY_A_STEP = re.compile(r"\b(?:[Ss]tep[:= ]{1,3}|Epoch:? )\d")
_COMPLAINT = re.compile(r"WARN|Warning|ERROR|Error|\b[WEF](?:\d{4,8} | \S+:\d+\])|UNAVAILABLE|DEADLINE|CANCELLED")
_AS_WORDS = bytes(
    ord("0") if byte in string.digits.encode() else byte if byte > 127 or chr(byte).isalpha() else ord(" ")
    for byte in range(256)
)
# Sound jobs print these, or they say nothing: an exit status, or a line of a dumped program.
NOISE = re.compile(
    r"cuInit|CUDA_ERROR_NO_DEVICE|Unable to register cu[A-Z]|TF-TRT|Could not load dynamic library|dlerror|cudart"
    r"|computation placer already|\) for unknown op: |pip's dependency resolver|Could not find cuda drivers"
    r"|Logging before|All log messages before|[Tt]ransparent hugepages|leaked semaphore|is incompatible\.$"
    r"|completed with exit code|exited with (?:a non-zero )?(?:code|status)|\] (?:ROOT )?%[\w.-]{1,80} = "
)
RETRY = re.compile(
    r"(?i)\bretr(?:ying|ied)|\b(?:will|to|and) (?:be )?retry|\bretry (?:in|#?\d)|trying again|attempt \d"
)
# glog's and absl's opening, which ends with the source file, and that of Python's logging.
LEVEL = re.compile(
    r"(?<![\w./-])(?P<letter>[IWEF])(?:\d{4,8} [\d:. ]{1,60})? ?(?:\d{1,9} )?(?P<source>[\w./+-]{1,200}:\d{1,6})\] ?"
    r"|(?:^|(?<=[\[|] )|(?<=\[)|(?<=- )|(?<=libprotobuf ))(?P<word>DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b",
    re.MULTILINE,
)
_UNTELLING = re.compile(
    r"^(?:[IWEF](?:\d{4,8} [\d:. ]+)? ?(?:\d+ )?\S+:\d+\] )|\{\{function_node [^}]*\}\} ?|^\(\d+\) |^E (?=[\w.]+:)"
)
_NOT_WORDS = re.compile(r"\(\?#[^)]*\)|\\[a-zA-Z]|\[\^?[^\]]{0,20}\][*+{?]")
_WORD = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z]?[a-z]{3,}")
_EMPTY = frozenset(
    re.findall(r"\w+", "the and for not with was has that this but from are can cannot only must error type value")
)


def line_at(text: str, start: int, end: int) -> str:
    """The lines that hold this span, as one line of readable length."""
    first = text.rfind("\n", 0, start) + 1
    last = found if (found := text.find("\n", max(end - 1, start))) >= 0 else len(text)
    begin = first if start - first <= _LENGTH * 3 // 4 else start - _LENGTH // 4
    stop = min(last, max(begin + _LENGTH, min(end, start + _LENGTH)))
    return "..." * (begin > first) + " ".join(text[begin:stop].split()) + "..." * (stop < last)


def to_search_for(line: str) -> str:
    """Without the parts that differ from one run to the next."""
    return _UNTELLING.sub("", line)


def kind_of(text: str) -> str:
    """Its words that have no digit: the same for texts that differ only in times, counts, addresses and ids."""
    words = text.encode(errors="ignore").translate(_AS_WORDS).decode().split()
    return " ".join([word for word in words if "0" not in word])


def each_kind(every: Iterable[_T], text: Callable[[_T], str]) -> list[_T]:
    """The first of each kind."""
    first: dict[str, _T] = {}
    for one in every:
        first.setdefault(kind_of(text(one)), one)
    return list(first.values())


def telling_words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(_NOT_WORDS.sub(" ", text))} - _EMPTY


def is_progress(line: str) -> bool:
    """A warning or an error that only names its step is none."""
    return PROGRESS.search(_ONLY_A_STEP.sub("", line) if _COMPLAINT.search(line) else line) is not None


def step_of(line: str) -> str:
    """The same for the lines of progress that several processes print for one step."""
    has_bar = " [" in line or "━" in line or "%|" in line  # much quicker than a search for one
    if counters := _COUNTER.findall(line) + (_BAR.findall(line) if has_bar else []):
        return " ".join(counters)
    return line[found.start() :] if (found := PROGRESS.search(line)) else line


class Progress:
    """The signs of progress in one text. They are found once, however many errors ask about them."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._since: dict[int, int] = {}

    def shows_between(self, start: int, end: int) -> bool:
        return bisect.bisect_left(self._places, start) < bisect.bisect_left(self._places, end)

    def went_on(self, start: int, end: int) -> bool:
        return start <= self._going_since(bisect.bisect_left(self._places, end))

    def _going_since(self, count: int) -> int:
        """Where the last few different steps begin, among the first `count` signs."""
        if count not in self._since:
            steps = set()
            self._since[count] = -1
            for place in reversed(self._places[:count]):
                if is_progress(line := line_at(self._text, place, place)):
                    steps.add(step_of(line))
                if len(steps) == WENT_ON:
                    self._since[count] = place
                    break
        return self._since[count]

    @functools.cached_property
    def _places(self) -> list[int]:
        return [found.start() for found in PROGRESS.finditer(self._text)]
