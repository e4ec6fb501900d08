"""The answer that `explain` gives."""

from .display import as_html, as_text
from .result import Answer


class Explanation(Answer):
    """The cases that fit a log, best first. It is true if there is one, and prints as the command's answer does."""

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)
