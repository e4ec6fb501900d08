"""Rewrite the user's files in memory, until nothing more changes. Then write them, or make a patch."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from ...base.errors import TpucasesError
from ...base.files import write_atomically
from ...base.masking import masked_answer
from ...base.notebooks import read_bytes
from ..dropped import Versions, dropped_name
from ..judging import Judge
from ..releases.lookup import Lack
from ..releases.table import Names
from ..result import Fixed
from ..source.parsing import is_notebook
from ..source.project import File, Project, Reading
from ..source.uses import Use
from .draft import Draft, Facts
from .edits import Edits
from .patches import Change
from .plans import plan_for
from .rewriting import rewrite
from .stored import Lines, Stored

_MOST_ROUNDS = 12


class Rewritten(NamedTuple):
    before: bytes
    after: bytes
    fixed: list[Fixed]
    rounds: list[Lines]


class Fixing:
    """The project then describes the files as they are after the changes."""

    def __init__(self, project: Project, judge: Judge, libraries: Versions, writes: bool) -> None:
        self._writes = writes
        self._project, self._judge, self._libraries = project, judge, libraries
        self.rewritten: dict[File, Rewritten] = {}
        self.notes: list[str] = []

    def run(self) -> None:
        """One file's change may open the way for another's, as when it stops using a name that the other imports."""
        waiting = [file for file in self._project.files if self._may_change(file)]
        while waiting:
            changed = []
            for file, (done, reading) in zip(
                waiting, self._project.each("Rewrote", self._rewrite, waiting), strict=True
            ):
                if done and reading:
                    self.rewritten[file] = done
                    changed.append((file, reading))
            for file, reading in changed:
                self._project.take(file, reading)
            groups = {file.group for file, _ in changed}
            self._project.link(files := [file for file in self._project.files if file.group in groups])
            waiting = [file for file in files if len(file.group.files) > 1 and self._may_change(file)]

    def fixed(self) -> list[Fixed]:
        each = (self.rewritten[file].fixed for file in self._project.files if file in self.rewritten)
        return [one for some in each for one in sorted(some, key=lambda one: (one.cell or 0, one.line, one.column))]

    def patch(self) -> str:
        """No answer shows a secret, so the patch has as much context as it can have without one."""
        changes = [Change(file.path, done.before, done.after) for file, done in self.rewritten.items()]
        for context in (3, 1, 0):
            patch = b"".join(one.patch(context) for one in changes).decode(errors="surrogateescape")
            if (shown := masked_answer(patch)) == patch:
                break
        if shown != patch:
            self.notes.append(
                "A line that changes may hold a secret, which the patch hides, so it will not apply. Use --fix."
            )
        elif not context:
            self.notes.append("The patch has no context, which may hold a secret. `git apply` needs --unidiff-zero.")
        return shown

    def write(self) -> list[str]:
        """All files or none."""
        for file, done in self.rewritten.items():
            if read_bytes(file.path) != done.before:
                raise TpucasesError(
                    f"{file.name} changed while it was scanned, so no file was rewritten. Run it again."
                )
        write_atomically({Path(os.path.realpath(file.path)): done.after for file, done in self.rewritten.items()})
        return [file.name for file in self.rewritten]

    def _may_change(self, file: File) -> bool:
        uses = [*file.uses, *file.library_uses]
        if not any(self._has_plan(file, use) for use, _ in uses):
            return False
        if not file.is_named:
            why = "you did not name it. Name it too, or its folder"
        elif not file.path.is_file():
            why = "it is no regular file"
        elif self._writes and not (os.access(file.path, os.W_OK) and file.path.stat().st_mode & 0o222):
            why = "it is read-only"
        else:
            return True
        if (note := f"{file.name} was not rewritten, as {why}.") not in self.notes:
            self.notes.append(note)
        return False

    def _has_plan(self, file: File, use: Use) -> bool:
        lacks, names = self._judge.unexpected(use, file)
        if use.unused and (lacks or dropped_name(use, self._libraries)):
            return True
        return bool(names) and any(plan_for(lack, names) for lack in lacks)

    def _rewrite(self, file: File) -> tuple[Rewritten | None, Reading | None]:
        """Each round's result is read again, which shows that it parses and finds what is left."""
        if earlier := self.rewritten.get(file):
            done = earlier._replace(fixed=[*earlier.fixed], rounds=[*earlier.rounds])
        else:
            done = Rewritten(data := read_bytes(file.path), data, [], [])
        (reading, readers), last = self._project.read(file, done.after), None
        facts = Facts(
            functools.cache(functools.partial(self._lacks, file)),
            functools.partial(self._dropped, file),
            functools.partial(self._project.meanings_of, file),
            file.may_lend,
        )
        while readers and len(done.rounds) < _MOST_ROUNDS:
            stored, edits = Stored(done.after, is_notebook(file.path)), Edits()
            mended = []
            while readers:  # each tree is let go before the next is made
                rewrite(draft := Draft(readers.pop(), facts, stored, edits))
                mended += draft.mended
                draft.close()
            if not edits.by_code:
                break
            data, unread = stored.edited(edits.by_code), len(reading.unread)
            reading, readers = self._project.read(file, data)
            if len(reading.unread) > unread:
                break
            for name, (cell, line, column), now, note in mended:
                line = functools.reduce(lambda line, lines: lines.before(cell, line), reversed(done.rounds), line)
                done.fixed.append(
                    Fixed(name=name, file=file.name, line=line, column=column, cell=cell, now=now, note=note)
                )
            done.rounds.append(Lines(edits.by_code))
            done, last = done._replace(after=data), reading
        return (done, last) if last else (None, None)

    def _lacks(self, file: File, use: Use) -> tuple[list[Lack], Names | None]:
        followed = self._project.followed(file, use)[0]
        return self._judge.unexpected(followed, file) if followed else ([], None)

    def _dropped(self, file: File, use: Use) -> str | None:
        followed = self._project.followed(file, use)[1]
        return dropped_name(followed, self._libraries) if followed else None
