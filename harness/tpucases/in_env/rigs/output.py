"""What is kept of a check's output: its end, and the place where the declared symptom showed."""

import contextlib
import os
import re

TAIL_BYTES = 32_000
_AROUND = 2000


class Output:
    def __init__(self, descriptor: int, wanted: str) -> None:
        self._descriptor, self._wanted = descriptor, wanted
        self._tail, self._kept = b"", ""

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> bool:
        """False at the end."""
        data = os.read(self._descriptor, 65536)
        self._tail += data
        if len(self._tail) > 2 * TAIL_BYTES:
            self._trim()
        return bool(data)

    def text(self) -> str:
        self._trim()
        tail = self._tail.decode("utf-8", "replace")
        return f"{self._kept}\n[...]\n{tail}" if self._kept and not self._excerpt(tail) else tail

    def _trim(self) -> None:
        if len(self._tail) > TAIL_BYTES:
            self._kept = self._kept or self._excerpt(self._tail.decode("utf-8", "replace"))
            self._tail = self._tail[-TAIL_BYTES:]

    def _excerpt(self, text: str) -> str:
        with contextlib.suppress(re.error):  # syntax that is newer than this Python
            found = self._wanted and re.search(self._wanted, text, re.DOTALL)
            if found:
                return text[max(found.start() - _AROUND, 0) : found.end() + _AROUND]
        return ""
