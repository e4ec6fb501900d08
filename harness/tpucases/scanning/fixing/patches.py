"""The changes as a patch, which `git apply` and `patch -p1` take."""

import difflib
import io
import os
from pathlib import Path

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


class Change:
    """To one file."""

    def __init__(self, path: Path, before: bytes, after: bytes) -> None:
        self._name = os.fsencode(os.path.relpath(os.path.realpath(path)))
        self._old, self._new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()

    def patch(self, context: int) -> bytes:
        names = _quoted(b"a/" + self._name), _quoted(b"b/" + self._name)
        lines = difflib.diff_bytes(difflib.unified_diff, self._old, self._new, *names, n=context)
        return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _quoted(name: bytes) -> bytes:
    """As git does."""
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\\x7f' else bytes([byte]) for byte in name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name
