"""Choose which of the user's files to rewrite, and when. Then write them, or make a patch."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path

from ...base.errors import TpucasesError
from ...base.files import write_atomically
from ...base.masking import masked_answer
from ...base.notebooks import read_bytes
from ..dropped import Versions, dropped_name
from ..judging import Judge
from ..releases.lookup import Lack
from ..releases.table import Names
from ..releases.targets import Recorded, Target
from ..result import Fixed
from ..source.files import File
from ..source.project import Project, Reading
from ..source.reader import ProgramReader
from ..source.uses import Use
from .draft import Facts
from .patches import Change
from .plans import plan_for
from .rounds import Rewritten, rounds


class Fixing:
    """The project then describes the files as they are after the changes."""

    def __init__(self, project: Project, chosen: Mapping[str, Target], libraries: Versions, writes: bool) -> None:
        self._project, self._chosen, self._libraries, self._writes = project, chosen, libraries, writes
        self._judge = Judge(project.files, chosen)
        self.rewritten: dict[File, Rewritten] = {}
        self.notes: list[str] = []

    def run(self) -> None:
        """One file's change may open the way for another's, as when it stops using a name that the other imports."""
        project = self._project
        waiting = self._read_all()
        while waiting := [file for file in waiting if self._has_a_plan(file) and not self._why_not(file)]:
            results = list(zip(waiting, project.each("Rewrote", self._rewrite, waiting), strict=True))
            for file, result in results:
                self._take(file, *result)
            groups = {file.group for file, (_, done) in results if done}
            project.link(files := [file for file in project.files if file.group in groups])
            waiting = [file for file in files if not file.is_alone]
        held_back = ((file, why) for file in project.files if (why := self._why_not(file)) and self._has_a_plan(file))
        self.notes += [f"{file.name} was not rewritten, as {why}." for file, why in held_back]

    def _read_all(self) -> list[File]:
        """Those that are still to be rewritten.

        A file that imports no other is rewritten as it is read, which saves reading it again. That is undone if
        another turns out to import it. A target that must first be asked is not asked by each worker.
        """
        project = self._project
        if not all(isinstance(target, Recorded) for target in self._chosen.values()):
            project.read_all()
            return project.files
        for file, (reading, done) in project.each_file(self._read_and_rewrite):
            self._take(file, reading, done)
        undone = [file for file in self.rewritten if not file.is_alone]
        for file, reading in zip(undone, project.each("Read", project.read_only, undone), strict=True):
            del self.rewritten[file]
            project.take(file, reading)
        project.link(project.files)
        self._judge = Judge(project.files, self._chosen)
        return [file for file in project.files if not file.is_alone]

    def _take(self, file: File, reading: Reading, done: Rewritten | None) -> None:
        self._project.take(file, reading)
        if done:
            self.rewritten[file] = done

    def _read_and_rewrite(self, file: File) -> tuple[Reading, Rewritten | None]:
        data = None
        with contextlib.suppress(TpucasesError):  # the reading then says why
            data = None if self._why_not(file) else read_bytes(file.path)
        reading, readers = self._project.read(file, data)
        self._project.take(file, reading)
        if data and file.is_alone:
            self._project.link([file])
            if self._has_a_plan(file):
                return self._rounds(file, Rewritten(data, data, [], []), reading, readers)
        for reader in readers:
            reader.resolver.close()
        return reading, None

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

    def _why_not(self, file: File) -> str | None:
        if not file.is_named:
            return "you did not name it. Name it too, or its folder"
        if not file.path.is_file():
            return "it is no regular file"
        is_writable = os.access(file.path, os.W_OK) and file.path.stat().st_mode & 0o222
        return "it is read-only" if self._writes and not is_writable else None

    def _has_a_plan(self, file: File) -> bool:
        return any(self._may_be_mended(file, use) for use, _ in (*file.uses, *file.library_uses))

    def _may_be_mended(self, file: File, use: Use) -> bool:
        lacks, names = self._judge.unexpected(use, file)
        if use.unused and (lacks or dropped_name(use, self._libraries)):
            return True
        return bool(names) and any(plan_for(lack, names) for lack in lacks)

    def _rewrite(self, file: File) -> tuple[Reading, Rewritten | None]:
        done = self.rewritten.get(file) or Rewritten(data := read_bytes(file.path), data, [], [])
        return self._rounds(file, done, *self._project.read(file, done.after))

    def _rounds(
        self, file: File, start: Rewritten, reading: Reading, readers: list[ProgramReader]
    ) -> tuple[Reading, Rewritten | None]:
        facts = Facts(
            functools.cache(functools.partial(self._lacks, file)),
            functools.partial(self._dropped, file),
            functools.partial(self._project.meanings_of, file),
            file.may_lend,
        )
        return rounds(self._project, file, facts, start, reading, readers)

    def _lacks(self, file: File, use: Use) -> tuple[list[Lack], Names | None]:
        followed = self._project.followed(file, use)[0]
        return self._judge.unexpected(followed, file) if followed else ([], None)

    def _dropped(self, file: File, use: Use) -> str | None:
        followed = self._project.followed(file, use)[1]
        return dropped_name(followed, self._libraries) if followed else None
