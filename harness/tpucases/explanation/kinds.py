"""What a kind of line does in a log. Lines are of one kind if they differ only in their numbers and their process."""

import functools
import re
from typing import Literal

from . import heads
from .parsing import lines
from .parsing.errors import OPENS, STATUS

# A `lead` announces a traceback. An `aside` opens a message of its own, and `trouble` does so unless an error is open.
Role = Literal["lead", "traceback", "raised", "aside", "trouble", "progress", "plain"]

_LEAD = re.compile(rf"{heads.IGNORED.pattern}|{heads.CHAINED.pattern}|Exception in thread")
_CODE = re.compile(rf'{heads.SOURCE_LINE.pattern}|File "|[\w.]+ = |[\w.]+\(')
_TELLING_NUMBER = re.compile(r"(?:code|status|signal|Errno|HttpError)\W{1,3}(\d{1,3})\b")
_SHORT = 8  # letters


class Kind:
    def __init__(self, line: str, words: str) -> None:
        """`line` is the first of its kind, in clean text, and `words` is `lines.kind_of(line)`."""
        self._line = line
        self.has_level = lines.LEVEL.search(line, 0, 200) is not None
        head = heads.kind_of_first(line)
        self.role = self._role(head)
        self.is_an_error = head not in (None, "warned")
        self.says_retry = lines.RETRY.search(line) is not None
        # Such a line says something only with the line before it.
        self.is_a_tail = len(words) < _SHORT or line.startswith("[[")
        self.has_telling_number = _TELLING_NUMBER.search(line) is not None

    def _role(self, head: heads.Kind | None) -> Role:
        if head == "cut":
            return "traceback"
        if _LEAD.search(self._line):
            return "lead"
        if head == "raised":
            return "raised"
        if head != "aborted" and lines.is_progress(self._line):
            return "progress"
        if self.has_level or head in ("aborted", "warned") or self._line.startswith("warnings.warn("):
            return "aside"
        return "trouble" if head else "plain"

    @functools.cached_property
    def ends_a_traceback(self) -> bool:
        return heads.kind_of_first(f"Traceback (most recent call last):\n{self._line}") == "raised"

    @functools.cached_property
    def is_code(self) -> bool:
        return _CODE.match(self._line) is not None

    @functools.cached_property
    def is_ignored(self) -> bool:
        return heads.IGNORED.search(self._line) is not None

    @functools.cached_property
    def is_chained(self) -> bool:
        return heads.CHAINED.search(self._line) is not None

    @functools.cached_property
    def opens(self) -> bool:
        """Whether what it has to say is in the lines after it."""
        return self._line.endswith(":") or "Caught " in self._line or OPENS.search(self._line) is not None

    @functools.cached_property
    def may_go_on(self) -> bool:
        """Most that is logged takes one line, but a status or an abort often takes more."""
        return STATUS.search(self._line) is not None or heads.kind_of_first(self._line) == "aborted"


def telling_numbers(line: str) -> tuple[str, ...]:
    """HTTP's 403 is no repeat of its 503."""
    return tuple(_TELLING_NUMBER.findall(line))
