"""What a notebook's `%` and `!` lines do in a rehearsal. base/notebooks.py has made each a call of `get_ipython()`."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from typing import Any, Callable, Dict, List

from ..process.messages import Note
from .session import Session

_INSTALLS = re.compile(
    r"\b(pip[\d.]*|conda|mamba|micromamba|uv|poetry|apt|apt-get|dpkg|npm|yum|setup\.py)\b[^;&|]*"
    r"\s(-i|install|uninstall|add|sync|update|upgrade|remove|develop)\b"
)
_DOWNLOAD = re.compile(r"""\s*(wget|curl)\s(?!.*//(localhost|127\.))("[^"]*"|'[^']*'|[^;&|"'])*""")
_PYTHON = re.compile(r"\s*\S*python[\d.]*(?:\s+-u)?\s+(\S+\.py\b[^;&|<>]*)")
_VARIABLE = re.compile(r"\{([^{}]+)\}|\$(\w+)")
_DISPLAY_ONLY = ("matplotlib", "config", "load_ext", "reload_ext", "autoreload", "pinfo", "pinfo2", "html", "markdown")


class _Lines(List[str]):
    """What `files = !ls` gives."""

    @property
    def s(self) -> str:
        return " ".join(self)

    @property
    def n(self) -> str:
        return "\n".join(self)


class Shell:
    def __init__(
        self, session: Session, names: Dict[str, Any], run_file: Callable[[List[str]], Dict[str, Any]]
    ) -> None:
        self._session, self._names, self._run_file = session, names, run_file

    def system(self, command: str) -> None:
        self._shell(self._expanded(command), echo=True)

    def getoutput(self, command: str) -> _Lines:
        return _Lines(self._shell(self._expanded(command), echo=False).splitlines())

    def run_line_magic(self, name: str, line: str) -> None:
        line = self._expanded(line)
        if name == "cd":
            os.chdir(os.path.expanduser([*shlex.split(line or "~")][-1]))
        elif name in ("env", "set_env") and re.search(r"\S[= ]", line):
            variable, value = re.split(r"\s*[= ]\s*", line, maxsplit=1)
            os.environ[variable] = value
        elif name == "run":
            self._names.update(self._run_file([word for word in shlex.split(line) if word != "-i"]))
        elif name in ("pip", "conda", "mamba", "uv", "ls", "mkdir", "rm", "rmdir", "cp", "mv", "cat", "pwd"):
            self._shell(f"{name} {line}", echo=True)
        elif name not in _DISPLAY_ONLY:
            self._skipped(f"%{name}", "it means nothing outside a notebook")

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        words = shlex.split(self._expanded(line))
        if name in ("writefile", "file"):
            with open(words[-1], "a" if {"-a", "--append"} & set(words) else "w", encoding="utf-8") as file:
                file.write(cell)
        elif name in ("bash", "sh", "shell", "system"):
            self._shell(cell, echo=True)
        elif name not in _DISPLAY_ONLY:
            self._skipped(f"%%{name}", "it is not Python")

    def _shell(self, command: str, echo: bool) -> str:
        """As in a notebook, a command that fails stops nothing."""
        lines = command.replace("\\\n", " ").splitlines()
        for line in filter(_INSTALLS.search, lines):
            self._skipped(line.strip(), "a rehearsal installs nothing")
        lines = [":" if _INSTALLS.search(line) else line for line in lines]
        command = "\n".join(lines if self._session.request.network else map(self._without_download, lines))
        script = _PYTHON.fullmatch(command)
        if script:  # here, because another process would not find the virtual TPU
            self._run_file(shlex.split(script[1]))
            return ""
        done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = done.stdout.decode(errors="replace")
        if done.returncode:
            self._session.tell_once(Note(f"`{_start_of(command)}` failed: {_end_of(output)}"))
        sys.stdout.write(output if echo else "")
        return output

    def _without_download(self, line: str) -> str:
        """It would fail, but first empty the copy that the user may have."""
        download = _DOWNLOAD.match(line)
        if download:
            self._skipped(download[0].strip(), "a rehearsal has no network")
            for hook in self._session.on_skipped_download:
                hook(download[0])
        return ":" + line[download.end() :] if download else line

    def _expanded(self, text: str) -> str:
        """`{expression}` and `$name` are Python's if Python knows them, and else the shell's."""

        def value(found: Any) -> str:
            try:
                return str(eval(found[1], self._names) if found[1] else self._names[found[2]])
            except Exception:
                return str(found[0])

        return _VARIABLE.sub(value, text)

    def _skipped(self, what: str, why: str) -> None:
        self._session.skipped_commands.append(what)
        self._session.tell_once(Note(f"`{_start_of(what)}` was skipped: {why}."))


def _start_of(text: str, width: int = 200) -> str:
    """No word is cut, since a part of a secret would not be masked."""
    return textwrap.shorten(text[: 2 * width], width, placeholder="...", break_long_words=False, break_on_hyphens=False)


def _end_of(text: str) -> str:
    return _start_of(text.rstrip()[::-1], 300)[::-1]
