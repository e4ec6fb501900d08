"""Rewrite one file in memory, round after round, until nothing more changes."""

from typing import NamedTuple

from ..result import Fixed
from ..source.files import File
from ..source.parsing import is_notebook
from ..source.project import Project, Reading
from ..source.reader import ProgramReader
from .draft import Draft, Facts
from .edits import Edits
from .rewriting import rewrite
from .stored import Lines, Stored

_MOST_ROUNDS = 12


class Rewritten(NamedTuple):
    before: bytes
    after: bytes
    fixed: list[Fixed]
    rounds: list[Lines]

    def first_line(self, cell: int | None, line: int) -> int:
        """Where a line of `after` stood in `before`."""
        for lines in reversed(self.rounds):
            line = lines.before(cell, line)
        return line


def rounds(
    project: Project, file: File, facts: Facts, start: Rewritten, reading: Reading, readers: list[ProgramReader]
) -> tuple[Reading, Rewritten | None]:
    """Each round's result is read again, which shows that it parses and finds what is left. None for no change."""
    done = start
    while readers and len(done.rounds) < _MOST_ROUNDS:
        stored, edits = Stored(done.after, is_notebook(file.path)), Edits()
        mended = []
        while readers:  # each tree is let go before the next is made
            rewrite(draft := Draft(readers.pop(), facts, stored, edits))
            mended += draft.mended
            draft.close()
        if not edits.by_code:
            break
        data = stored.edited(edits.by_code)
        again, readers = project.read(file, data)
        if len(again.unread) > len(reading.unread):
            break
        fixed = [
            Fixed(
                name=name,
                file=file.name,
                line=done.first_line(cell, line),
                column=column,
                cell=cell,
                now=now,
                note=note,
            )
            for name, (cell, line, column), now, note in mended
        ]
        done, reading = (
            Rewritten(done.before, data, done.fixed + fixed, [*done.rounds, Lines(edits.by_code)]),
            again,
        )
    return reading, None if done is start else done
