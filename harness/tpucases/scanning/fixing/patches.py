"""The changes as a patch, which `git apply` and `patch -p1` take."""

import difflib
import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


class Change(difflib.SequenceMatcher[bytes]):
    """To one file. difflib's own search takes a time that grows with the square of the changes."""

    def __init__(self, path: Path, before: bytes, after: bytes) -> None:
        super().__init__(a=[], b=[])
        self._name = os.fsencode(os.path.relpath(os.path.realpath(path)))
        self._old, self._new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()

    def patch(self, context: int) -> bytes:
        vars(self)["opcodes"] = None  # which grouping has changed
        lines = [b"--- %s\n+++ %s\n" % (_quoted(b"a/" + self._name), _quoted(b"b/" + self._name))]
        for hunk in self.get_grouped_opcodes(context):
            lines.append(b"@@ -%s +%s @@\n" % (_range(hunk[0][1], hunk[-1][2]), _range(hunk[0][3], hunk[-1][4])))
            for tag, start, end, new_start, new_end in hunk:
                lines += [(b" " if tag == "equal" else b"-") + line for line in self._old[start:end]]
                lines += [b"+" + line for line in self._new[new_start:new_end] if tag != "equal"]
        return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [*self._matches(), difflib.Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[difflib.Match]:
        """A rewrite changes few lines, so the two texts meet again at the nearest line that both have."""
        old, new, meeting = self._old, self._new, self._meeting(0, 0)
        while meeting:
            (at, new_at), size = meeting, 1
            while at + size < len(old) and new_at + size < len(new) and old[at + size] == new[new_at + size]:
                size += 1
            yield difflib.Match(at, new_at, size)
            meeting = self._meeting(at + size, new_at + size)

    def _meeting(self, at: int, new_at: int) -> tuple[int, int] | None:
        in_old: dict[bytes, int] = {}
        in_new: dict[bytes, int] = {}
        for one, other in itertools.zip_longest(range(at, len(self._old)), range(new_at, len(self._new))):
            for index, lines, seen in (one, self._old, in_old), (other, self._new, in_new):
                if index is not None:
                    seen.setdefault(line := lines[index], index)
                    if line in in_old and line in in_new:
                        return in_old[line], in_new[line]
        return None


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _quoted(name: bytes) -> bytes:
    """As git does."""
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\\x7f' else bytes([byte]) for byte in name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name
