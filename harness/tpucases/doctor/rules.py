"""What the rules of every framework share."""

import os
import shlex
from collections.abc import Iterator

import msgspec

from ..catalog import explaining
from .facts import Facts


class Problem(msgspec.Struct, frozen=True):
    case: str | None
    problem: str
    command: str


def pip(facts: Facts, *arguments: str) -> str:
    """A built environment has no pip, and any change to it would be undone: a rebuild is its only repair."""
    if facts.built_as and "--force-reinstall" in arguments:
        return shlex.join(["tpucases", "envs", "--remove", facts.built_as])
    return shlex.join(["python" if facts.built_as else facts.interpreter, "-m", "pip", *arguments])


def library_paths(facts: Facts) -> Iterator[Problem]:
    for name in ("TPU_LIBRARY_PATH", "TF_PLUGGABLE_DEVICE_LIBRARY_PATH"):
        if facts.variables.get(name) and not os.path.exists(facts.variables[name]):
            case = explaining("wrong-libtpu", facts.framework).id
            yield Problem(case, f"{name} names a file that does not exist.", f"unset {name}")


def holders(facts: Facts) -> Iterator[Problem]:
    for holder in facts.holders:
        problem = (
            f"Process {holder.pid} ({holder.name}) holds {holder.file}. End it only if it is not a job that you want."
        )
        yield Problem(explaining("chip-held").id, problem, f"kill {holder.pid}")
