"""What the harness asks of the recorder, and its answer."""

from dataclasses import dataclass
from typing import Any, Dict, List

from ..process.messages import Message

# What a name stands for is one string. It is empty for anything that is not looked into, or else begins with:
SPACE = ">"  # a module or a class, and its key
CALLABLE = "("  # and the keywords that it may accept, with a space between them
ANY_KEYWORD = "(*"
STUB = "!"  # it is there, but a call only raises

# Python gives a module these, or may. They are not recorded.
OF_ANY_MODULE = frozenset(
    f"__{name}__"
    for name in (
        "all",
        "builtins",
        "cached",
        "class",
        "dict",
        "doc",
        "file",
        "loader",
        "name",
        "package",
        "path",
        "spec",
    )
)


@dataclass
class RecordNames(Message):
    roots: List[str]


@dataclass
class NamesRecorded(Message):
    """`Space`, in scanning/releases/table.py, gives the fields of a space."""

    versions: Dict[str, str]  # of each root that imports
    broken: Dict[str, str]  # each root that is installed and does not import, with its error
    spaces: Dict[str, Dict[str, Any]]
